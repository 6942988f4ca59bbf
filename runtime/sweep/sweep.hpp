#pragma once

// A tree of runs as a researcher counts them: with their hyperparameters, and without the sub-runs
// that are only a part of another run.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "job/outcome.hpp"
#include "query/name_filter.hpp"
#include "query/parallel_jobs.hpp"
#include "query/tree_events.hpp"
#include "sweep/curve_summary.hpp"
#include "sweep/hparam_values.hpp"
#include "sweep/step_spacing.hpp"

namespace ringscribe::detail {

/// A tag's scalars, less those that a restart abandoned. Values that share a step are all kept.
struct SweepCurve {
  struct Source {
    /// The index of a run whose files have points.
    std::size_t run;
    std::uint64_t points;
  };

  [[nodiscard]] std::uint64_t points() const noexcept {
    std::uint64_t sum = 0;
    for (const Source& source : sources) {
      sum += source.points;
    }
    return sum;
  }

  /// Several are ranks, which count as their mean.
  std::vector<Source> sources = {};
  /// It has the first if the request is for scores, and otherwise the second.
  CurveSummary summary = {};
  StepSpacing spacing = {};
  /// Whether it comes only from a life that a later one has restarted.
  bool is_left_over = false;
};

/// How a run begins: the time of its first event, and the time, step, value and tag of its first
/// scalar. The times and the value are the bits of doubles. Only copies have all that alike.
using RunOrigin =
    std::tuple<std::uint64_t, std::uint64_t, std::int64_t, std::uint64_t, std::string>;

struct SweepRun {
  FoundRun found;
  /// Whether it passes the filter, and is no part of another run that does.
  bool counts = false;
  /// Whether reading its curves takes `apply_restarts`.
  bool goes_back = false;
  /// Those that it or its sub-runs of `add_hparams` recorded.
  Hparams hparams = {};
  /// The index of the run whose hyperparameters hold for this one: itself, or one above it.
  std::size_t described_by = 0;
  /// Of the selected tags.
  std::map<std::string, SweepCurve> curves = {};
  /// Of the selected tags too, and no part of `curves`.
  std::uint64_t other_values = 0;
  /// Absent if it has no scalars of its own, selected or not.
  std::optional<RunOrigin> origin = {};
  /// Set by `compare_runs`, for those that count.
  Outcome outcome = {};
  /// Its distributions that have had values which are not finite, selected or not.
  NameSet with_non_finite = {};
  /// The provenance of each life that has any, by its tag and so in order.
  std::map<std::string, Facts> lives = {};

  /// The name of the run that it is a part of, or else its own, and its path in that.
  std::string whole = {};
  std::string part = {};
  /// The other ranks that it stands for.
  std::vector<std::size_t> fellows = {};
  // What its files say of that: its path as a key of `add_scalars`, whether it is a rank or a
  // child, how many tags have scalars, and the first of them.
  std::string key = {};
  bool is_process = false;
  std::size_t scalar_tags = 0;
  std::string first_tag = {};
};

struct Sweep {
  [[nodiscard]] const Hparams& hparams_of(const SweepRun& run) const {
    return runs[run.described_by].hparams;
  }
  /// The indexes of the runs that count.
  [[nodiscard]] std::vector<std::size_t> counted() const;

  void add_note(std::string note) {
    if (std::ranges::find(notes, note) == notes.end()) {
      notes.push_back(std::move(note));
    }
  }

  /// Every run of the tree, by name.
  std::vector<SweepRun> runs;
  /// What the user must be told, a line each.
  std::vector<std::string> notes;
  /// For each path that was given, a name like those of runs.
  std::vector<std::string> path_names = {};
  /// Whether the user has said which folders are parts, or has been asked to.
  bool parts_are_given = false;
};

struct PartRules {
  /// Patterns for the names of more folders that are parts.
  std::vector<std::string> named = {};
  /// Makes every folder a run.
  bool none = false;
};

struct SweepRequest {
  /// Called from several threads. If it is not set, only hyperparameters are read.
  std::function<bool(std::string_view tag)> selects = {};
  /// Whether curves are scored, and by how many of their last points, as in `CurveSummary`.
  bool scores = false;
  std::size_t last = 0;
  PartRules parts = {};
};

/// Reads the runs that `tree` has found, several at a time. It takes the filter and `skip_damage`
/// from the tree's options, and gives notices to `on_report`, on the calling thread.
Sweep read_sweep(const TreeEvents& tree, const SweepRequest& request,
                 const ReportHandler& on_report);

/// The name of the run that would be directly above the one named, or nothing for `.`.
std::optional<std::string_view> name_above(std::string_view run);

/// The title of a column beside those of scalars, and its hyperparameter, for each one that a run
/// which counts has.
std::vector<std::pair<std::string, std::string>> hparam_columns(const Sweep& sweep);
/// `name`, which is one of `names`, with `hparam/` before it for as long as the title is taken.
std::string column_title(const std::string& name, const NameSet& reserved, const NameSet& names);

}  // namespace ringscribe::detail
