#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "format/place.hpp"
#include "sweep/sweep.hpp"

namespace ringscribe::detail {

/// What tells a run from a part of another.
struct RunTraits {
  /// `add_hparams` writes a session's start, and one value of each metric.
  [[nodiscard]] bool is_of_add_hparams() const noexcept {
    return !is_worker && sessions != 0 && most_points <= sessions;
  }

  [[nodiscard]] bool is_folded_into(const RunTraits& job) const noexcept {
    using Joining = Place::Joining;
    const bool joins =
        job.joining == Joining::all ||
        (!is_apart && job.joining != Joining::none && (!is_named || job.joining == Joining::named));
    return folded_above || (is_worker && job.has_combined && joins);
  }

  std::uint64_t sessions = 0;
  double session_time = 0;
  /// When the latest life began that went on from an earlier one, or 0.
  double resumed_at = 0;
  /// Of any one tag, selected or not.
  std::uint64_t most_points = 0;
  bool is_worker = false;
  bool folded_above = false;
  bool is_named = false;
  bool is_apart = false;
  Place::Joining joining = Place::Joining::usual;
  bool has_combined = false;
  /// Hyperparameters that one life recorded again with another value.
  NameSet changed;
};

/// Gives `hparams` those of `added`, and notes in `differing` those that had another value.
void unite(Hparams& hparams, const Hparams& added, NameSet& differing);

/// Reads the run, which is at `index` in its sweep, and fills in all that its own files tell. It
/// keeps curves only if the run counts.
RunTraits survey_run(SweepRun& run, std::size_t index, const SweepRequest& request,
                     const ReadOptions& options, const ReportHandler& report);

}  // namespace ringscribe::detail
