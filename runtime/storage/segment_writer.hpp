#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <memory>
#include <set>

#include "os/clock.hpp"
#include "os/file_system.hpp"
#include "storage/file_names.hpp"
#include "storage/record_buffer.hpp"

namespace ringscribe::detail {

/// Writes a run's records to a sequence of event files, its segments. One is live at a time, and it
/// is finished before the next exists. After construction, I/O errors go to the observer. One
/// thread at a time.
class SegmentWriter {
 public:
  /// Must not call back into the writer.
  class Observer {
   public:
    virtual ~Observer() = default;
    virtual void on_written(std::uint64_t calls) = 0;
    virtual void on_failed(std::uint64_t calls, const std::exception& error) = 0;
    virtual void on_sealed(const std::filesystem::path& segment) = 0;
  };

  /// Creates the first segment, or throws. A `rotate_bytes` of 0 is never.
  SegmentWriter(FileSystem& files, std::filesystem::path directory, std::uint64_t rotate_bytes,
                Observer& observer);

  /// Begins a record that stands for `calls` calls. The caller fills in the payload at the returned
  /// address before it uses the writer again.
  char* append(std::size_t payload_size, std::uint64_t calls = 1) {
    if (buffer_.size() + payload_size + record_overhead > buffer_limit_) [[unlikely]] {
      make_room(payload_size + record_overhead);
    }
    return buffer_.append(payload_size, calls);
  }

  /// Hands the buffered records to the operating system.
  void flush();
  /// Flushes and finishes the live segment. The next record starts another.
  void seal();
  /// The same, unless no record has reached the segment: a full disk must not collect empty files.
  void rotate();

  /// Empty if there is no live segment.
  [[nodiscard]] std::filesystem::path live_path() const { return file_ ? path_ : ""; }

  /// When the live segment got its first record, in steady seconds. Infinity if it has none.
  [[nodiscard]] double started() const noexcept { return started_; }

  /// The files and directories that changed since the last call.
  std::set<std::filesystem::path> take_unsynced();

 private:
  void make_room(std::size_t record_bytes);
  void start_segment();
  void create_file();
  void finish_file();
  /// Advances `done` as it goes, so that it is right when this throws.
  void write(std::string_view bytes, std::size_t& done);

  FileSystem& files_;
  std::filesystem::path directory_;
  std::uint64_t rotate_bytes_;
  Observer& observer_;
  FileNamer namer_;

  RecordBuffer buffer_;
  /// The size up to which the buffer takes records with no further check. 0 forces one.
  std::size_t buffer_limit_ = 0;

  std::unique_ptr<File> file_;
  std::filesystem::path path_;
  std::uint64_t file_bytes_ = 0;
  std::size_t header_bytes_ = 0;
  double started_ = never;
  std::set<std::filesystem::path> unsynced_;
};

}  // namespace ringscribe::detail
