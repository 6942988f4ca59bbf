#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>

#include "ringscribe/reader.hpp"

namespace ringscribe::program {

/// Thrown when nobody reads the output any more, which ends the program quietly.
struct ClosedPipe : std::exception {};

/// Buffers text for stdout.
void print(std::string_view text);
void flush_output();
bool output_is_terminal() noexcept;

/// Prints one line on stderr, made safe for a terminal.
void complain(std::string_view message);

/// Prints the notices of reading, all but torn tails, and remembers whether any was of damage.
class Notices {
 public:
  void operator()(const ReadNotice& notice);
  /// Returns options for a reader that skips damage and reports it here. This object must outlive
  /// the reader.
  ReadOptions options();
  [[nodiscard]] bool sound() const noexcept { return sound_; }

 private:
  bool sound_ = true;
};

/// A line on stderr, if that is a terminal, that shows how far a long command has come.
class Progress {
 public:
  explicit Progress(const char* doing, bool wanted = true);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  /// This is cheap enough to call for each record. `bytes()` must return the total so far.
  template <class Bytes>
  void update(Bytes bytes) {
    if (shown_ && ++calls_ % 16 == 0) [[unlikely]] {
      show(bytes());
    }
  }
  /// The same for a caller that comes seldom.
  void show(std::uint64_t bytes);

 private:
  const char* doing_;
  bool shown_;
  std::uint64_t calls_ = 0;
  double started_;
  double next_;
};

/// Such as `1.5 MB`.
std::string size_text(std::uint64_t bytes);
/// Such as `1 file` or `2 files`.
std::string count_text(std::uint64_t count, std::string_view noun);
/// Formats a number with six significant digits.
std::string rounded_text(double number);

}  // namespace ringscribe::program
