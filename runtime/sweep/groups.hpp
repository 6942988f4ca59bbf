#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "query/name_filter.hpp"
#include "sweep/sweep.hpp"

namespace ringscribe::detail {

/// The names of hyperparameters. If it is absent, each run is a group of its own. `run` and `path`
/// stand for the run and for the path that it was found under, unless they are such names.
using GroupBy = std::optional<std::vector<std::string>>;

/// It stands for the path whatever the runs have, since no hyperparameter has this name.
inline constexpr std::string_view by_path_name = "\xFF";

struct RunGroup {
  /// What its runs have in common: each hyperparameter that was grouped by, or else `run`.
  std::vector<std::pair<std::string, std::optional<HparamValue>>> key;
  /// Indexes in the sweep.
  std::vector<std::size_t> runs = {};
};

/// What is set side by side: one tag of like parts.
struct Measure {
  std::string tag;
  std::string part;

  /// Such as `loss (validation)`.
  [[nodiscard]] std::string title() const { return part.empty() ? tag : tag + " (" + part + ')'; }
  auto operator<=>(const Measure&) const = default;
};

/// The runs that count and have each measure, in the order of the paths that they were found under.
std::map<Measure, std::vector<std::size_t>> runs_by_measure(const Sweep& sweep);

/// Throws `std::invalid_argument` if no run has one of the hyperparameters. `run` alone gives none.
GroupBy checked_grouping(const Sweep& sweep, GroupBy group_by);
/// By path, if there are several, and one has repetitions: runs that differ in no hyperparameter
/// but their seeds.
GroupBy usual_grouping(const Sweep& sweep);

/// In the order of `runs`. It may add to the sweep's notes.
std::vector<RunGroup> groups_of(Sweep& sweep, std::span<const std::size_t> runs,
                                const GroupBy& group_by);

/// The hyperparameters that are not alike in all of `runs`.
NameSet differing_in(const Sweep& sweep, std::span<const std::size_t> runs);
/// One of those that makes them no repetitions of one thing, as a seed does not.
std::optional<std::string> differing_setting(const Sweep& sweep, std::span<const std::size_t> runs);
/// The number of steps in the bins of a measure, when the user gives none.
std::int64_t usual_bin(const Sweep& sweep, const std::string& tag,
                       std::span<const std::size_t> runs);

/// Notes the runs that have no part with the tag.
void note_runs_without(Sweep& sweep, const std::string& tag);
/// Adds the filters' complaints to the sweep's notes, or throws them if it has no curve.
void require_curves(Sweep& sweep, NameFilter& runs, NameFilter& tags);

}  // namespace ringscribe::detail
