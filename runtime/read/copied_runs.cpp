#include "read/copied_runs.hpp"

#include <algorithm>
#include <map>

#include "base/utf8.hpp"

namespace ringscribe::detail {
namespace {

bool is_under_latest(const SweepRun& run) {
  return std::ranges::any_of(std::filesystem::path(run.found.name), is_named_latest);
}

/// Counts copies, and describes the first.
struct CopiesNote {
  void add(const SweepRun& copy, const SweepRun& original) {
    if (count++ == 0) {
      example = quote_path(copy.found.name) + " begins as " + quote_path(original.found.name) +
                " does, at the same instant";
    }
  }

  std::uint64_t count = 0;
  std::string example;
};

}  // namespace

void note_copied_runs(Sweep& sweep) {
  std::vector<std::size_t> runs = sweep.counted();
  std::erase_if(runs, [&](std::size_t run) { return sweep.runs[run].curves.empty(); });
  std::ranges::stable_partition(runs,
                                [&](std::size_t run) { return !is_under_latest(sweep.runs[run]); });
  std::map<RunOrigin, const SweepRun*> originals;
  CopiesNote left_out;
  CopiesNote kept;
  std::uint64_t points = 0;
  for (const std::size_t index : runs) {
    SweepRun& run = sweep.runs[index];
    if (!run.origin) {
      continue;
    }
    const auto [first, is_new] = originals.emplace(*run.origin, &run);
    if (is_new) {
      continue;
    }
    run.counts = !is_under_latest(run) || run.points > first->second->points;
    (run.counts ? kept : left_out).add(run, *first->second);
    for (const auto& [tag, curve] : run.curves) {
      points += run.counts ? 0 : curve.points;
    }
  }
  if (left_out.count != 0) {
    sweep.notes.push_back("left out " + count_text(points, "point") + " of " +
                          count_text(left_out.count, "copied run") + ": " + left_out.example);
  }
  if (kept.count != 0) {
    sweep.notes.push_back("counted " + count_text(kept.count, "run") +
                          " that may have been copied from another: " + kept.example +
                          ". If it is no seed, select the runs that are");
  }
}

}  // namespace ringscribe::detail
