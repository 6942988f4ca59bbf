#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "enqueue/writer_state.hpp"
#include "executor/barrier.hpp"
#include "executor/reporter.hpp"
#include "executor/upload_threads.hpp"
#include "storage/run_directory.hpp"
#include "storage/segment_writer.hpp"
#include "upload/schedule.hpp"
#include "upload/spool.hpp"
#include "upload/spool_limit.hpp"

namespace ringscribe::detail {

/// Has a run's spool uploaded on the threads for that, and lets barriers wait for it. A round is
/// one attempt to send all that is due. After construction, only the executor's thread uses it.
class RunUpload {
 public:
  /// Makes the directory a spool, before its first segment is created, or throws.
  RunUpload(WriterState& writer, RunDirectory& directory, Reporter& reporter,
            std::shared_ptr<UploadThreads> threads);

  /// Starts anew in the writer's present directory.
  void begin();
  void add_sealed(const std::filesystem::path& segment);
  /// Counts files that have been put beside the events.
  void add_files(std::span<const std::filesystem::path> paths);
  /// Throws as a full disk would, if the spool has no room for another segment.
  void check_room();

  /// Starts what is due, and returns when to call again. Both are steady seconds.
  double tick(double now, SegmentWriter& segments);
  /// Finishes the segments, even in a full spool. The writer must still have its directory.
  void close(SegmentWriter& segments);
  /// Calls `then` when the store has all that was flushed, or after reporting that it has not.
  void await(const Barrier& barrier, std::function<void()> then);

 private:
  struct Work;
  struct Round;
  struct Waiter {
    std::function<void()> then;
    /// The first round that covers it.
    std::uint64_t round = 0;
    Barrier barrier;
    /// When it gives up, unless the upload advances or the barrier has a deadline.
    double patient_until = 0;
  };

  /// Takes those of other machines too, if they have been quiet since that Unix time.
  void find_left_behind(double since);
  void warn_of_unused_options();
  void start(double now, SegmentWriter& segments);
  void report_if_stalled(double now);
  void take_outcome(double now);
  [[nodiscard]] double gives_up_at(const Waiter& waiter) const;
  void give_up(const Waiter& waiter, double now);
  [[nodiscard]] Status failure() const;
  /// Has `tick` called soon.
  void wake() noexcept { writer_.request(Request::watch); }

  WriterState& writer_;
  const UploadOptions& options_;
  RunDirectory& directory_;
  Reporter& reporter_;
  std::shared_ptr<UploadThreads> threads_;
  UploadSchedule schedule_;
  double opened_ = unix_seconds();
  SpoolLimit event_limit_{options_.spool_bytes, event_bytes};
  std::shared_ptr<SpoolLimit> side_limit_ =
      std::make_shared<SpoolLimit>(options_.spool_bytes, side_bytes);
  /// Of the files that have been put beside the events since the last round began.
  std::uint64_t new_side_bytes_ = 0;
  std::shared_ptr<Work> work_;
  /// Null unless one is under way.
  std::shared_ptr<Round> round_;
  std::uint64_t rounds_ = 0;
  std::vector<Waiter> waiters_;
  /// The spools of sub-runs whose writers have gone, for the next round.
  std::vector<IdleSpool> left_behind_;
  std::string sealed_before_;
  /// Why the last round failed.
  Status cause_;
  bool closed_ = false;
  bool finished_ = false;
  /// Whether a close has stopped waiting, so that later ones need not wait again.
  bool abandoned_ = false;
};

}  // namespace ringscribe::detail
