#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "enqueue/writer_state.hpp"
#include "executor/services.hpp"
#include "os/clock.hpp"
#include "os/file_system.hpp"
#include "report/reporter.hpp"
#include "threads/job_queue.hpp"

namespace ringscribe::detail {

/// Has a run's sealed files handed to `on_sealed`, and compressed if the writer asks for that, on
/// the thread for such work. Only the executor's thread uses it.
class SealedFiles {
 public:
  SealedFiles(WriterState& writer, RunDirectory& directory, Reporter& reporter,
              const Services& services)
      : writer_(writer),
        directory_(directory),
        reporter_(reporter),
        files_(services.files),
        recent_(services.recent_runs),
        jobs_(services.archiver) {}

  /// Starts on the writer's present directory, whose files before the name `live` are sealed.
  void begin(std::string live);
  void add(const std::filesystem::path& segment);
  /// Starts what is due, and returns when to call again. Both are steady seconds.
  double tick(double now);
  /// Says that the writer is closing, so that `finish` does all the work that is left in one pass.
  void stop_ticking() noexcept { closed_ = true; }
  /// Calls `then` when the files are as a finished run has them, or the writer's deadline has
  /// passed.
  void finish(std::function<void()> then);

 private:
  struct Work;

  void start(bool finishing);

  WriterState& writer_;
  RunDirectory& directory_;
  Reporter& reporter_;
  FileSystem& files_;
  RecentRuns& recent_;
  JobQueue jobs_;
  /// Null without compression.
  std::shared_ptr<Work> work_;
  /// Names before this one are sealed.
  std::string bound_;
  /// The names that were sealed since the last job began.
  std::vector<std::string> newly_sealed_;
  double due_ = never;
  bool closed_ = false;
  bool warned_of_budget_ = false;
  bool warned_of_other_writer_ = false;
};

}  // namespace ringscribe::detail
