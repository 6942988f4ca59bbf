#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <set>
#include <span>
#include <string_view>

#include "enqueue/writer_state.hpp"
#include "executor/batch_queue.hpp"
#include "executor/job_queue.hpp"
#include "executor/reporter.hpp"
#include "executor/sealed_files.hpp"
#include "executor/services.hpp"
#include "storage/run_directory.hpp"
#include "storage/segment_writer.hpp"

namespace ringscribe::detail {

/// A run's files over time: periodic flushing, rotation by age, syncing and compression. After
/// construction, only the executor's thread uses it.
class RunFiles final : public SegmentWriter::Observer {
 public:
  /// Creates the first segment in `directory`, or throws. `place` marks the files.
  RunFiles(WriterState& writer, std::shared_ptr<RunDirectory> directory, const Place& place,
           Reporter& reporter, const Services& services);

  SegmentWriter& segments() noexcept { return segments_; }
  RunDirectory& directory() noexcept { return *directory_; }
  /// Whether `close` has sealed the last segment.
  [[nodiscard]] bool closed() const noexcept { return closed_; }
  [[nodiscard]] double next_flush() const noexcept { return next_flush_; }

  /// For a serialized event that stands for no call.
  void write(std::string_view event);
  void write_restart(std::int64_t step);
  /// Has the next sync cover files that lie beside the events.
  void note_changed(std::span<const std::filesystem::path> paths);

  /// Sets the next flush and seals a segment if those are due, and returns when to call again. Both
  /// are steady seconds.
  double tick(double now);

  /// Makes what has been flushed survive a power loss, off the executor's thread.
  void sync(std::function<void()> then);
  /// Warns if the run has been removed. It is made again only when there is something to write.
  void notice_removal();
  /// Seals the live segment for good, and calls `then` when no sync is running.
  void close(std::function<void()> then);
  /// After that, calls `then` when the sealed files are as a finished run has them.
  void finish(std::function<void()> then);

  void on_failed(std::uint64_t calls, const std::exception& error) override;

  void on_written(std::uint64_t calls) override;
  void on_sealed(const std::filesystem::path& segment) override;
  void on_vanished() override;

 private:
  BatchQueue::Batch take_sync_batch();
  bool has_vanished();
  void warn_of_removal();

  WriterState& writer_;
  Reporter& reporter_;
  FileSystem& files_;
  std::shared_ptr<RunDirectory> directory_;
  Place place_;
  SealedFiles sealed_;
  BatchQueue syncs_;
  /// What the next sync must cover, besides the segments.
  std::set<std::filesystem::path> changed_;
  SegmentWriter segments_;
  double next_flush_;
  /// Whether another writer had the directory that was asked for, and this is yet to be said.
  bool displaced_;
  bool warned_of_vanishing_ = false;
  bool closed_ = false;
};

}  // namespace ringscribe::detail
