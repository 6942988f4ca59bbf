#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "enqueue/writer_state.hpp"
#include "executor/upload_threads.hpp"
#include "output/barrier.hpp"
#include "output/flush_waits.hpp"
#include "report/reporter.hpp"
#include "storage/run_directory.hpp"
#include "storage/segment_writer.hpp"
#include "upload/schedule.hpp"
#include "upload/spool.hpp"
#include "upload/spool_limit.hpp"
#include "upload/uploader.hpp"

namespace ringscribe::detail {

/// Has a run's spool uploaded on the threads for that, and lets barriers wait for it. A round is
/// one attempt to send all that is due. After construction, only its writer's strand uses it.
class RunUpload {
 public:
  /// Makes the directory a spool, before its first segment is created, or throws.
  RunUpload(WriterState& writer, RunDirectory& directory, Reporter& reporter, Services& services);
  ~RunUpload();
  RunUpload(const RunUpload&) = delete;
  RunUpload& operator=(const RunUpload&) = delete;

  /// Starts anew in the writer's present directory.
  void begin();
  void add_sealed(const std::filesystem::path& segment);
  /// Counts files that have been put beside the events.
  void add_files(std::span<const std::filesystem::path> paths);
  /// Has all that is in the spool now sent within about a second.
  void note_flush();
  /// Throws as a full disk would, if the spool has no room for another segment.
  void check_room();
  /// As that of `Uploader`.
  [[nodiscard]] std::optional<double> stored_since() const noexcept;

  /// Begins the rounds on the files of `segments`.
  void start(SegmentWriter& segments);
  /// Finishes the segments, even in a full spool. The writer must still have its directory.
  void close();
  /// Calls `then` when the store has all that was flushed, or after reporting that it has not.
  void await(const Barrier& barrier, std::function<void()> then);
  /// The same for a flush, which reports no failure, and waits only as `FlushWaits` says. That of a
  /// part leaves the waiting to its run's, so that all parts are sent side by side.
  void await_flush(const Barrier& barrier, std::function<void()> then);

  // For `FlushWaits`.
  /// Has what was flushed sent at once, and `on_round` called at the end of each round from now on.
  /// Returns the number of the round that does it.
  std::uint64_t hurry(std::function<void()> on_round);
  [[nodiscard]] bool has_sent(std::uint64_t round) const noexcept { return sent_round_ >= round; }
  /// Whether that round is still worth waiting for. Reports a store that has fallen silent.
  bool expects_to_send(std::uint64_t round, double now);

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
  /// Takes the outcome of a round, starts the next if it is due, and sets the timer.
  void advance();
  void start_round(double now);
  /// The event files as they are now.
  [[nodiscard]] UploadRequest events_now(bool with_tail) const;
  /// Tells the round that is under way of newer events, if they are due.
  void renew_request(double now);
  void owe_next_round();
  /// Until when the store's answers so far keep a flush waiting.
  double answers_until(double now);
  void probe(double now);
  void report_if_stalled(double now);
  void report_silence();
  void take_outcome(double now);
  [[nodiscard]] double gives_up_at(const Waiter& waiter) const;
  void give_up(const Waiter& waiter, double now);
  [[nodiscard]] Status failure() const;
  void wake() { timer_.by(0); }

  WriterState& writer_;
  const UploadOptions& options_;
  RunDirectory& directory_;
  Reporter& reporter_;
  std::shared_ptr<UploadThreads> threads_;
  std::set<RunUpload*>& owing_;
  Timer timer_;
  SegmentWriter* segments_ = nullptr;
  std::function<void()> on_round_ = [] {};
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
  /// The round that covers the last flush, the last that succeeded, and the last that the store
  /// failed.
  std::uint64_t flushed_round_ = 0;
  std::uint64_t sent_round_ = 0;
  std::uint64_t failed_round_ = 0;
  // These four are steady seconds.
  double requested_at_ = -never;
  double flushed_at_ = -never;
  double probed_at_ = -never;
  /// When the last round was submitted, not counting those after one that found the spool busy.
  double trying_since_ = never;
  bool was_busy_ = false;
  /// Whether the store failed the last round, and took its time over that.
  bool fails_slowly_ = false;
  std::vector<Waiter> waiters_;
  FlushWaits flushes_;
  /// They are made private again if the spool is deleted and comes back.
  std::vector<std::filesystem::path> private_folders_;
  /// The spools of sub-runs whose writers have gone, for the next round.
  std::vector<IdleSpool> left_behind_;
  std::string sealed_before_;
  /// Why the last round failed.
  Status cause_;
  /// What is to be said about those that are another store's.
  std::set<std::string> other_claims_;
  bool closed_ = false;
  bool finished_ = false;
  /// Whether a close has stopped waiting, so that later ones need not wait again.
  bool abandoned_ = false;
  /// Whether the run is about to go, so that nothing may be reported any more.
  bool released_ = false;
};

}  // namespace ringscribe::detail
