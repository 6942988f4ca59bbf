#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "format/file_names.hpp"
#include "os/clock.hpp"
#include "os/file_system.hpp"
#include "storage/live_file.hpp"
#include "storage/record_buffer.hpp"
#include "storage/run_directory.hpp"
#include "storage/write_behind.hpp"

namespace ringscribe::detail {

/// Writes a run's records to a sequence of event files, its segments. One is live at a time, and it
/// is finished before the next exists. What a failed write leaves is kept, within a bound, and goes
/// to a fresh segment at a later flush. After construction, I/O errors go to the observer. One
/// thread at a time.
class SegmentWriter {
 public:
  struct Options {
    /// 0 is never.
    std::uint64_t rotate_bytes = 0;
    std::size_t retry_bytes = 0;
    bool keep_file_open = true;
    std::string file_suffix = {};
    /// What marks each segment, as it is when that begins. Null for nothing.
    const Place* place = nullptr;
    /// Whether a sealed segment is given to someone else, and so must not change.
    bool hands_on_sealed = false;
    /// Whether a failure to make the first segment is like any later one.
    bool opens_lazily = false;
    /// If it is set, full buffers are written by this while the next is being filled.
    WriteBehind::Start start_aside = {};
  };

  /// Must not call back into the writer.
  class Observer {
   public:
    virtual ~Observer() = default;
    virtual void on_written(std::uint64_t calls) = 0;
    /// `calls` are those that are lost for good.
    virtual void on_failed(std::uint64_t calls, const std::exception& error) = 0;
    /// Says that closing a segment failed, so that `calls` which were written to it are lost.
    virtual void on_close_failed(std::uint64_t calls, const std::exception& error) = 0;
    virtual void on_sealed(const std::filesystem::path& segment) = 0;
    /// Says that the live segment or the directory was gone, and that writing starts anew.
    virtual void on_vanished() = 0;
    /// Comes before each segment but the first. It may throw, as a full disk would.
    virtual void before_segment() {}
    /// Says that a buffer is about to get its first record.
    virtual void on_buffering() {}
    /// What to record at the end, if anything.
    virtual std::optional<Ending> ending() { return std::nullopt; }
  };

  /// Creates the first segment, or throws.
  SegmentWriter(FileSystem& files, RunDirectory& directory, Options options, Observer& observer);

  /// Begins a record that stands for `calls` calls. The caller fills in the payload at the returned
  /// address before it uses the writer again.
  char* append(std::size_t payload_size, std::uint64_t calls = 1) {
    if (buffer_.size() + payload_size + record_overhead > buffer_limit_) [[unlikely]] {
      make_room(payload_size + record_overhead);
    }
    return buffer_.append(payload_size, calls);
  }

  /// Where the caller may put whole records itself, with their checksums, and then say so with
  /// `extend`. It may be empty: only `append` makes room.
  std::span<char> room() noexcept {
    return {buffer_.end(), buffer_limit_ - std::min(buffer_limit_, buffer_.size())};
  }
  void extend(const char* until, std::uint64_t calls) { buffer_.extend(until, calls); }

  /// Hands the buffered records to the operating system, and those that await a retry. Returns
  /// whether all went well.
  bool flush();
  /// Waits for the full buffer that another thread is writing, if there is one.
  void settle();
  /// Flushes and finishes the live segment, unless no record has reached it. The next record starts
  /// another.
  void rotate();
  /// Flushes, gives up on what still cannot be written, records the ending, and finishes the live
  /// segment.
  void finish();
  /// Puts the observer's ending in the first record of the last segment, so that a closed run has
  /// no more files or events than its calls make. Where that record cannot be written again, the
  /// ending gets a segment of its own.
  void record_ending();

  /// A mount may keep what was written until a descriptor of the file is closed. To push the live
  /// segment is to close a duplicate of its descriptor.
  struct Push {
    /// Null if there is nothing to push.
    std::shared_ptr<File> duplicate = {};
    std::filesystem::path segment = {};
    /// The segment's count of written calls, and what that was at the last push.
    std::shared_ptr<std::uint64_t> calls = std::make_shared<std::uint64_t>(0);
    std::uint64_t sound_calls = 0;
  };
  [[nodiscard]] bool needs_push() const noexcept { return unpushed_calls_.has_value(); }
  /// The caller closes the duplicate, on any thread. Throws if there is no descriptor to spare.
  Push begin_push();
  /// The same for a sync, which may be told of a failed upload, but does not stand for a push. The
  /// duplicate is null unless the live segment is open.
  Push duplicate_live();
  /// Gives up the segment, if it is still the live one.
  void on_push_failed(const Push& push, const std::exception& error);
  /// Whether the mount has been found to take nothing more into a file after a push.
  [[nodiscard]] bool push_ends_segment() const noexcept { return push_ends_segment_; }

  /// Whether the directory is another now than that of the segments.
  [[nodiscard]] bool has_moved() const noexcept { return claim_->path != directory_.path(); }
  /// Whether the directory had event files when it was opened.
  [[nodiscard]] bool continues_run() const noexcept { return continues_run_; }
  /// When records last left the buffer, in steady seconds.
  [[nodiscard]] double handed_at() const noexcept { return handed_at_; }
  [[nodiscard]] bool awaits_retry() const noexcept { return !unwritten_.empty(); }
  /// Whether the live segment is no longer on the disk. With `used`, it must have had records.
  [[nodiscard]] bool lost_live_segment(bool used = true);
  /// The name of the latest segment, and how much of it has been written.
  [[nodiscard]] std::pair<std::string, std::uint64_t> end() const {
    const LiveFile* const last = live_ ? live_.get() : sealed_.get();
    return last != nullptr ? std::pair(last->path().filename().string(), last->size())
                           : std::pair<std::string, std::uint64_t>();
  }
  /// Of all records so far, buffered ones included.
  [[nodiscard]] std::uint64_t bytes_written() const noexcept { return handed_ + buffer_.size(); }
  /// Finishes the live segment even if it has no records, and begins the next at once.
  void start_anew();
  /// Empty if there is no live segment.
  [[nodiscard]] std::filesystem::path live_path() const { return live_ ? live_->path() : ""; }
  /// When the live segment got its first record, in steady seconds. Infinity if it has none.
  [[nodiscard]] double started() const noexcept { return started_; }
  /// The files and directories that changed since the last call.
  std::set<std::filesystem::path> take_unsynced();

 private:
  void make_room(std::size_t record_bytes);
  [[nodiscard]] std::uint64_t room_in_segment() const noexcept;
  /// Empties the buffer into the file, or else into `unwritten_`.
  bool write_out(bool retry);
  /// Returns whether it has given the buffer to another thread.
  bool write_behind();
  void settle_oldest();
  /// Returns whether they are written.
  bool write_or_keep(RecordBuffer& records, bool caught_up);
  /// It may be wrong while a write is under way.
  [[nodiscard]] bool looks_lost(bool used) const;
  bool write_unwritten();
  /// Returns whether all went well. If not, `records` are those that remain.
  bool write(RecordBuffer& records);
  /// Writes to the live segment, which it makes if need be. `fresh` says that it had no records.
  void write_to_segment(std::string_view records, std::size_t& done, bool& fresh);
  void note_written(std::uint64_t calls);
  /// Returns whether all went well.
  bool close_live();
  void keep_for_retry(const RecordBuffer& records);
  void open_segment(Ending ending = {});
  /// Makes a live segment, with its first record in it.
  void begin_segment(Ending ending = {});
  [[nodiscard]] bool keeps_open() const;
  void observe_directory();
  void seal();

  FileSystem& files_;
  RunDirectory& directory_;
  /// The one that the segments are in.
  const RunDirectory::Claim* claim_;
  Options options_;
  Observer& observer_;
  FileNamer namer_;
  bool continues_run_ = false;
  std::size_t mark_size_ = 0;
  /// The last segment that was sealed in this directory with a first record.
  std::unique_ptr<LiveFile> sealed_;
  /// How many were sealed there, and the size of the last.
  std::uint64_t serial_ = 0;
  std::uint64_t size_before_ = 0;
  bool observed_ = false;
  bool ended_ = false;
  std::uint64_t handed_ = 0;
  double handed_at_ = -never;

  RecordBuffer buffer_;
  /// The size up to which the buffer takes records with no further check. 0 forces one.
  std::size_t buffer_limit_ = 0;

  std::deque<RecordBuffer> unwritten_;
  std::size_t unwritten_bytes_ = 0;
  /// What made them fail.
  std::exception_ptr failure_;
  double last_try_ = 0;

  std::unique_ptr<LiveFile> live_;
  /// The calls written to it since it was last pushed or closed. Absent if no record was.
  std::optional<std::uint64_t> unpushed_calls_;
  /// All that count as written to it. A push shares this, and may fail after the segment is sealed.
  std::shared_ptr<std::uint64_t> live_calls_ = std::make_shared<std::uint64_t>(0);
  bool push_ends_segment_ = false;
  double started_ = never;
  std::set<std::filesystem::path> unsynced_;
  /// How far another thread has got with the records that `write` is given.
  std::optional<WriteBehind::Result> begun_;
  /// Last, since it uses the live file until it is destroyed.
  WriteBehind behind_;
};

}  // namespace ringscribe::detail
