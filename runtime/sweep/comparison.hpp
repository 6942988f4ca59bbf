#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "query/name_filter.hpp"
#include "sweep/curve_summary.hpp"
#include "sweep/sweep.hpp"

namespace ringscribe::detail {

/// The names of hyperparameters. If it is absent, each run is a group of its own.
using GroupBy = std::optional<std::vector<std::string>>;

struct RunGroup {
  /// What its runs have in common: each hyperparameter that was grouped by, or else `run`.
  std::vector<std::pair<std::string, std::optional<HparamValue>>> key;
  /// Indexes in the sweep.
  std::vector<std::size_t> runs = {};
};

/// For each tag, the groups of the runs that count and have it, in the order of the paths that they
/// were found under. Adds to the sweep's notes. Throws `std::invalid_argument` if no run has a
/// hyperparameter.
std::map<std::string, std::vector<RunGroup>> group_runs(Sweep& sweep, const GroupBy& group_by);

struct ComparedGroup {
  RunGroup group;
  /// Of each run's mean of its last points.
  RunStatistics means = {};
  /// The best point of any run, and that run's index.
  std::optional<CurveSummary::Best> best = {};
  std::size_t best_run = 0;
  /// Where its shortest and its longest run end.
  std::int64_t min_last_step = 0;
  std::int64_t last_step = 0;
  /// The hyperparameters that all of its runs have alike.
  Hparams hparams = {};
  /// If the tag has two groups, this one's mean over that of the first that was given.
  std::optional<double> ratio = {};
  /// Those of its runs that did not finish well, as indexes in the sweep.
  std::vector<std::size_t> failed = {};
  /// The mean over its runs in equal parts of the tag's steps, where any has points.
  std::vector<std::optional<double>> chart = {};
};

struct ComparedTag {
  std::string tag;
  /// The best mean first, and NaN last.
  std::vector<ComparedGroup> groups = {};
  /// The steps that the charts span.
  std::int64_t first_step = 0;
  std::int64_t last_step = 0;
  /// Whether it is the total of a distribution, in a comparison of two runs.
  bool is_benchmark = false;
};

struct Comparison {
  Sweep sweep;
  /// By name.
  std::vector<ComparedTag> tags = {};
};

/// The filters must be those of `tree`'s runs and of the tags to compare. Throws
/// `std::invalid_argument`, with the filters' complaints, if they leave nothing.
Comparison compare_runs(const TreeEvents& tree, NameFilter& runs, NameFilter& tags,
                        const GroupBy& group_by, CurveSummary::Rules rules,
                        const ReportHandler& on_report);

/// Adds the filters' complaints to the sweep's notes, or throws them if it has no curve.
void require_curves(Sweep& sweep, NameFilter& runs, NameFilter& tags);

}  // namespace ringscribe::detail
