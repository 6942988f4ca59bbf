#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "base/utf8.hpp"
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
  /// Gives the messages to `show` from now on.
  void divert(std::function<void(const std::string&)> show) { show_ = std::move(show); }
  [[nodiscard]] bool sound() const noexcept { return sound_; }

 private:
  bool sound_ = true;
  std::function<void(const std::string&)> show_ = complain;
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
using detail::count_text;
/// Formats a number with that many significant digits.
std::string rounded_text(double number, int digits = 6);

}  // namespace ringscribe::program
