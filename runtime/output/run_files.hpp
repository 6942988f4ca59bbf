#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "curve/event_sink.hpp"
#include "enqueue/writer_state.hpp"
#include "output/durability.hpp"
#include "output/run_upload.hpp"
#include "output/sealed_files.hpp"
#include "output/services.hpp"
#include "report/reporter.hpp"
#include "storage/run_directory.hpp"
#include "storage/segment_writer.hpp"
#include "threads/job_queue.hpp"
#include "threads/timer.hpp"

namespace ringscribe::detail {

/// A run's files over time: periodic flushing, rotation by age, syncing and compression. After
/// construction, only its writer's strand uses it.
class RunFiles final : public SegmentWriter::Observer, public EventSink {
 public:
  /// Creates the first segment in `directory`, or throws. `place` marks the files.
  RunFiles(WriterState& writer, std::shared_ptr<RunDirectory> directory, const Place& place,
           Reporter& reporter, Services& services);

  /// Starts the timers. They call `flush` at the writer's pace, and with `prompt` also call
  /// `before_hand_over` and flush soon after each event.
  void start(std::function<void()> flush, std::function<void()> before_hand_over, bool prompt);
  /// Says that `before_hand_over` may have events.
  void hand_over_soon();

  SegmentWriter& segments() noexcept { return segments_; }
  RunDirectory& directory() noexcept { return *directory_; }
  /// Null unless the directory is a spool.
  RunUpload* upload() noexcept { return upload_.get(); }
  /// Whether `close` has sealed the last segment.
  [[nodiscard]] bool closed() const noexcept { return closed_; }
  [[nodiscard]] std::uint64_t failed_closes() const noexcept { return failed_closes_; }

  char* append(std::size_t size, std::uint64_t calls) override {
    return segments_.append(size, calls);
  }
  std::span<char> room() noexcept override { return segments_.room(); }
  void extend(const char* until) override { segments_.extend(until, 0); }
  /// Call it before a restart. A writer that was displaced takes the run, and a rank says in its
  /// files that it has resumed.
  void claim_for_restart();
  /// Has the next sync cover files that lie beside the events.
  void note_changed(std::span<const std::filesystem::path> paths);

  /// Has what has been written sent on: by a mount to its server, or from a spool to its store.
  void request_push();
  void push(std::function<void()> then);
  /// Makes what has been flushed survive a power loss, off the strand.
  void sync(std::function<void()> then);
  /// Warns if the run has been removed. It is made again only when there is something to write.
  void notice_removal();
  /// Seals the live segment for good, and calls `then` when no push or sync is running.
  void close(std::function<void()> then);
  /// After that, calls `then` when the sealed files are as a finished run has them.
  void finish(std::function<void()> then);

  void on_failed(std::uint64_t calls, const std::exception& error) override;

  void on_written(std::uint64_t calls) override;
  void on_close_failed(std::uint64_t calls, const std::exception& error) override;
  void on_sealed(const std::filesystem::path& segment) override;
  void on_vanished() override;
  void before_segment() override;
  void on_buffering() override;
  std::optional<Ending> ending() override;

 private:
  SegmentWriter::Options segment_options();
  void hand_over();
  void on_beat();
  void rotate_if_old();
  void keep_directory();
  void warn_if_displaced();
  void warn_of_removal();

  WriterState& writer_;
  Reporter& reporter_;
  Services& services_;
  FileSystem& files_;
  std::shared_ptr<RunDirectory> directory_;
  Place place_;
  std::unique_ptr<RunUpload> upload_;
  SealedFiles sealed_;
  SegmentWriter segments_;
  Durability durability_;
  std::function<void()> flush_;
  std::function<void()> before_hand_over_;
  bool prompt_ = false;
  // These two are steady seconds.
  double next_flush_ = 0;
  double next_look_ = 0;
  Timer beat_{services_.strand, [this] { on_beat(); }};
  Timer hand_over_{services_.strand, [this] { hand_over(); }};
  Timer rotation_{services_.strand, [this] { rotate_if_old(); }};
  std::uint64_t failed_closes_ = 0;
  /// Whether another writer had the directory that was asked for, and this is yet to be said.
  bool displaced_;
  /// Whether it is leaving its directory on purpose.
  bool moving_ = false;
  bool warned_of_vanishing_ = false;
  bool closed_ = false;
};

}  // namespace ringscribe::detail
