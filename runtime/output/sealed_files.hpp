#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "enqueue/writer_state.hpp"
#include "os/clock.hpp"
#include "os/file_system.hpp"
#include "output/services.hpp"
#include "report/reporter.hpp"
#include "threads/job_queue.hpp"
#include "threads/timer.hpp"

namespace ringscribe::detail {

/// Has a run's sealed files handed to `on_sealed`, and compressed if the writer asks for that, on
/// the threads for such work. Only its writer's strand uses it.
class SealedFiles {
 public:
  SealedFiles(WriterState& writer, RunDirectory& directory, Reporter& reporter,
              const Services& services)
      : writer_(writer),
        directory_(directory),
        reporter_(reporter),
        files_(services.files),
        jobs_(services.in_turn(*services.executor.archiver)),
        timer_(services.strand, [this] { schedule(); }) {}

  /// Starts on the writer's present directory, whose files before the name `live` are sealed.
  void begin(std::string live);
  void add(const std::filesystem::path& segment);
  /// Starts what is due, or sets the timer for it.
  void schedule();
  /// Says that the writer is closing, so that `finish` does all the work that is left in one pass.
  void expect_finish() noexcept { closed_ = true; }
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
  std::uint64_t opened_ = read_unix_nanos(true);
  JobQueue jobs_;
  Timer timer_;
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
