#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "executor/job_queue.hpp"
#include "executor/reporter.hpp"
#include "executor/router.hpp"
#include "executor/run_files.hpp"
#include "executor/services.hpp"

namespace ringscribe::detail {

class Combiner;
struct Combined;

/// For the writer that owns a job: has the workers' sub-runs read on the thread for that, and
/// writes the combined curves. After construction, only the executor's thread uses it.
class JobCurves {
 public:
  /// A parent writes the curves to `own` files. Rank 0, whose own are in a sub-run, gets a second
  /// set in the run itself. Throws if that cannot be made.
  JobCurves(WriterState& writer, RunFiles& own, Router& router, Reporter& reporter,
            const Services& services);
  ~JobCurves();
  JobCurves(const JobCurves&) = delete;
  JobCurves& operator=(const JobCurves&) = delete;

  /// Starts what is due, and returns when to call again. Both are steady seconds.
  double tick(double now);
  /// Says that the writer has written a restart to its own files.
  void restart(std::int64_t step);
  /// Calls `then` when a parent's own points are in its files, after a look at its workers if
  /// `look`.
  void flush(bool look, std::function<void()> then);
  /// Waits a bounded time for live workers, writes all that is left, and calls `then`.
  void close(std::function<void()> then);
  /// After that, calls `then` when rank 0's second set of files is compressed.
  void compress(std::function<void()> then);

 private:
  enum class Stage : std::uint8_t { following, awaiting_workers, finishing, sealing, closed };

  RunFiles& files() noexcept { return run_files_ ? *run_files_ : own_; }
  void start();
  void take(const Combined& piece);
  void go_on(const Combined& piece, double seconds);
  void warn(const std::string& about, const std::string& message);
  void advise_combining(const std::string& cause);
  void end_flushes(const std::vector<std::function<void()>>& waiting);
  [[nodiscard]] bool has_waited_enough(double now, double wait) const;
  void end();

  WriterState& writer_;
  RunFiles& own_;
  Router& router_;
  Reporter& reporter_;
  JobQueue jobs_;
  /// Null for a parent.
  std::unique_ptr<RunFiles> run_files_;
  /// Only jobs use it, one at a time. Null if another writer has the run.
  std::unique_ptr<Combiner> combiner_;

  Stage stage_ = Stage::following;
  bool running_ = false;
  /// Whether a restart has been written since the combiner last started again.
  bool restarted_ = false;
  bool told_of_rival_ = false;
  /// As of the last look that ended.
  std::size_t awaited_ = 0;
  /// The flushes that wait for the next piece of work to start, and those that it serves.
  std::vector<std::function<void()>> flushes_;
  std::vector<std::function<void()>> served_flushes_;
  std::vector<std::function<void()>> closes_;
  std::set<std::string> warned_;
  // These are steady seconds.
  double due_ = 0;
  double flush_began_ = 0;
  double close_began_ = 0;
  double last_heard_ = 0;
  /// The time that the present look has taken so far.
  double look_seconds_ = 0;
};

}  // namespace ringscribe::detail
