#pragma once

// What a command reads, and where it may write.

#include <filesystem>
#include <span>
#include <vector>

#include "layout/run_tree.hpp"
#include "program/commands.hpp"
#include "program/console.hpp"
#include "query/name_filter.hpp"
#include "query/parallel_jobs.hpp"
#include "query/tree_events.hpp"
#include "sweep/sweep.hpp"

namespace ringscribe::program {

/// The runs and tags that the command line selects, and the reading of them.
class Selection {
 public:
  /// With `follow` and `--wait`, the paths need have no event files yet.
  explicit Selection(const Arguments& arguments, bool follow = false);

  /// Prints the notices of a job, and shows `progress`, which must outlive the result.
  detail::ReportHandler reporter(Progress& progress);
  /// Reads only the hyperparameters, and leaves damage for a later pass to tell of.
  [[nodiscard]] detail::Sweep read_hparams() const;
  /// Says which patterns have matched nothing.
  void tell_of_filters();

  Notices notices;
  detail::NameFilter runs;
  detail::NameFilter tags;
  detail::TreeEvents events;

 private:
  /// For the passes that come before a run's first event.
  Progress preparing_{"preparing"};
  std::uint64_t prepared_ = 0;
};

/// The runs at `paths`. Throws if there is none.
std::vector<detail::FoundRun> runs_at(detail::FileSystem& files,
                                      std::span<const std::filesystem::path> paths,
                                      Notices& notices);

/// Waits for that long. Throws `ClosedPipe` if the reader of the output has gone.
void pause_for(int milliseconds);
/// Waits until the paths exist, if `--wait` was given. Returns whether they did at once.
bool wait_for_paths(const Arguments& arguments);

/// Throws `BadUsage` unless `path` is new or an empty directory, so that nothing is overwritten.
void require_unused(const std::filesystem::path& path);

}  // namespace ringscribe::program
