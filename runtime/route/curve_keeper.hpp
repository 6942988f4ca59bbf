#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "curve/curve_set.hpp"
#include "job/disk_shelf.hpp"
#include "job/follower.hpp"
#include "job/refold.hpp"
#include "output/run_files.hpp"
#include "output/services.hpp"
#include "report/reporter.hpp"
#include "threads/job_queue.hpp"
#include "threads/timer.hpp"

namespace ringscribe::detail {

/// Keeps the curves of one run right while a writer has it. It follows the run's workers, has
/// curves repaired from the logs, and writes bookmarks. All reading is done on the disk's threads,
/// one piece at a time. After construction, only its writer's strand uses it.
class CurveKeeper {
 public:
  /// The one who feeds it the writer's own values.
  class Feeder {
   public:
    virtual ~Feeder() = default;
    /// Logs the values that have gathered, and tells the curves of the tags' plain points.
    virtual void catch_up() = 0;
    virtual void on_started_over(const std::string& tag) = 0;
  };

  /// With no `feeder`, the writer's own values are in a sub-run, like any worker's.
  CurveKeeper(WriterState& writer, RunFiles& files, Reporter& reporter, const Services& services,
              Feeder* feeder);
  ~CurveKeeper();
  CurveKeeper(const CurveKeeper&) = delete;
  CurveKeeper& operator=(const CurveKeeper&) = delete;

  CurveSet& curves() noexcept { return curves_; }
  [[nodiscard]] const Author& author() const noexcept { return author_; }
  [[nodiscard]] bool has_workers() const noexcept { return has_workers_; }
  /// Whether a tag may begin to go straight to the file.
  bool allows_plain();
  /// Takes values of the writer that have just been logged.
  std::optional<Members::Change> add(CurveSet::Entry& entry, const Declaration& series,
                                     Batch& batch);
  void end_pass(double now);
  void start() { on_time(); }

  /// Shows what a flush should, after a short wait for what is being read, if it `may_wait`.
  void flush(bool may_wait, std::function<void()> then);
  /// Shows the newest points as they stand, in case the process is about to die.
  void draft() {
    if (!closed_ && !upset_) {
      curves_.show_waiting(files_, Urge::draft, steady_seconds());
    }
  }
  /// Applies the restart that has just been logged.
  void resume(std::function<void()> then);
  /// Shows all that no other worker will add to, and writes a last bookmark.
  void close(std::function<void()> then);
  /// Writes nothing more, and calls `then` when nothing is being read.
  void abandon(std::function<void()> then);

 private:
  /// What the reading thread works with.
  struct Reading;
  struct Repaired;
  struct Waiter {
    Urge urge;
    /// In steady seconds.
    double until;
    std::function<void()> then;
  };

  void on_time();
  /// Starts the next piece of reading, ends the waits that are over, and sets the timer.
  void advance(double now);
  void set_timer(double now);
  void start_reading(double now);
  bool has_changed();
  void prepare_reading();
  void start_look();
  void take_look(Followed& news, double now);
  void take_writers(const Followed& news);
  void start_repair(bool all);
  void end_repair(Repaired& result, bool all, double began, const std::exception* error);
  void take_repair(Repaired& repaired, bool all, double now);
  void take_failure(const std::exception& error, double now);
  void copy_restarts(const std::vector<Restart>& restarts);
  void release_waiters(double now, bool done);
  void end(double now);
  void bookmark_if_due(double now);
  void write_mark(double now);
  void warn_once(const std::string& message);

  WriterState& writer_;
  RunFiles& files_;
  Reporter& reporter_;
  FileSystem& disk_;
  Feeder* feeder_;
  /// The writer's, unless the curves are those of the run above it.
  std::shared_ptr<Team> team_;
  DiskShelf shelf_;
  CurveContext context_;
  CurveSet curves_{context_};
  Author author_;
  std::unique_ptr<Reading> reading_;
  const RunDirectory::Claim* claim_ = nullptr;
  JobQueue jobs_;
  Timer timer_;

  /// Whether the curves know all that the logs had before this writer.
  bool recovered_;
  /// Whether all curves must be read again, and a look must come before the next waiter goes on.
  bool upset_ = false;
  bool must_look_ = false;
  bool has_workers_ = false;
  /// Whether the run has anything but plain events, so that it needs bookmarks.
  bool has_log_ = false;
  bool running_ = false;
  bool repairing_all_ = false;
  bool closing_ = false;
  bool took_last_look_ = false;
  bool closed_ = false;
  bool failed_once_ = false;
  bool failed_ = false;
  /// Whether the workers could be read on at once.
  bool behind_ = false;
  std::set<std::uint64_t> live_;
  /// The directory at the last look, if it had no workers.
  std::optional<FileInfo> looked_at_;
  /// The cursors that the curves have reached.
  Bookmark mark_;
  std::set<std::tuple<double, std::int64_t, std::size_t>> copied_restarts_;
  std::vector<Waiter> waiters_;
  std::set<std::string> warned_;

  /// In seconds since the Unix epoch.
  double opened_ = unix_seconds();

  // What has happened since the last bookmark, and its size.
  std::uint64_t bytes_at_mark_ = 0;
  std::uint64_t followed_bytes_ = 0;
  std::size_t mark_size_ = 0;
  bool mark_wanted_ = false;
  // These are steady seconds.
  double marked_ = steady_seconds();
  double look_due_ = 0;
  double look_seconds_ = 0;
  double ranks_checked_ = -never;
  double show_due_ = 0;
  double repair_due_ = 0;
  double repair_pause_ = 0;
  double close_began_ = 0;
};

}  // namespace ringscribe::detail
