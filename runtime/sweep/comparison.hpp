#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "sweep/groups.hpp"
#include "sweep/verdict.hpp"

namespace ringscribe::detail {

struct ComparedGroup {
  RunGroup group;
  /// Of each run's score.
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
  /// Of its mean.
  std::optional<Interval> interval = {};
  /// How far its mean lies above that of the group that it is judged by, which is the best of the
  /// others. It allows for all the claims of the comparison.
  std::optional<Interval> change = {};
  /// `better`, `worse`, `no clear difference`, or nothing. If the direction is not known, it is
  /// `higher` or `lower`.
  std::string verdict = {};
};

struct ComparedTag : Measure {
  /// Whether lower is better, if the name or the user has told.
  std::optional<bool> lowest_is_best = {};
  /// Whether its groups get a verdict, as counts and extremes of a distribution do not.
  bool is_judged = true;
  /// The best mean first, and NaN last.
  std::vector<ComparedGroup> groups = {};
  /// The steps that the charts span.
  std::int64_t first_step = 0;
  std::int64_t last_step = 0;
  /// How many points have made a score.
  std::size_t fewest_scored = 0;
  std::size_t most_scored = 0;

  /// The share to which its scores are rounded.
  [[nodiscard]] double grain() const;
};

struct ComparisonRequest {
  GroupBy group_by = {};
  /// As in `SweepRequest`.
  std::size_t last = 0;
  std::optional<bool> lowest_is_best = {};
  PartRules parts = {};
};

struct Comparison {
  Sweep sweep;
  /// As it was asked for, or chosen.
  GroupBy group_by = {};
  /// By name, and the parts that are held out first.
  std::vector<ComparedTag> tags = {};
  /// The number of differences that it has judged.
  std::size_t claims = 0;
};

/// The filters must be those of `tree`'s runs and of the tags to compare. Throws
/// `std::invalid_argument`, with the filters' complaints, if they leave nothing.
Comparison compare_runs(const TreeEvents& tree, NameFilter& runs, NameFilter& tags,
                        const ComparisonRequest& request, const ReportHandler& on_report);

/// The fields of a row that are single values, in the order in which they are printed.
using RowField = std::variant<std::nullptr_t, std::int64_t, double, std::string>;
std::vector<std::pair<const char*, RowField>> fields_of(const Sweep& sweep, const ComparedTag& tag,
                                                        const ComparedGroup& row);

}  // namespace ringscribe::detail
