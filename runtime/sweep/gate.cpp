#include "sweep/gate.hpp"

#include <algorithm>
#include <cmath>

#include "base/utf8.hpp"
#include "sweep/direction.hpp"

namespace ringscribe::detail {
namespace {

std::string failure_of(const SweepRun& run) {
  return quote_path(run.found.name) + " did not end well: " + run.outcome.text();
}

/// Empty if the measure can be judged.
std::string obstacle_to(const Sweep& sweep, const ComparedTag& tag) {
  if (!tag.lowest_is_best) {
    return "the name " + quote(tag.title()) + " does not tell which way is best: give --best";
  }
  if (tag.groups.size() != 2) {
    return "only one of the paths has " + quote(tag.title());
  }
  for (const ComparedGroup& side : tag.groups) {
    const std::string path =
        quote_path(sweep.path_names[sweep.runs[side.group.runs[0]].found.given]);
    if (!side.failed.empty()) {
      return failure_of(sweep.runs[side.failed.front()]);
    }
    if (side.means.count() < fewest_repetitions) {
      return path + " has " + count_text(side.means.count(), "repetition") + ", and at least " +
             std::to_string(fewest_repetitions) + " are needed";
    }
    // Timeouts that were recorded as infinite are in no quantile.
    const auto lacks_values = [&](std::size_t run) {
      return sweep.runs[run].with_non_finite.contains(distribution_of(tag.tag).value_or("\xFF"));
    };
    if (std::ranges::any_of(side.group.runs, lacks_values)) {
      return quote(distribution_of(tag.tag).value_or("")) +
             " has had values that are not finite in " + path;
    }
    if (!side.interval) {
      return quote(tag.title()) + " is not finite in " + path;
    }
  }
  return {};
}

bool has_regressed(const Comparison& comparison, const ComparedTag& tag, double margin) {
  const bool in_order = comparison.sweep.runs[tag.groups[0].group.runs[0]].found.given == 0;
  const RunStatistics& before = tag.groups[in_order ? 0 : 1].means;
  const bool lowest = tag.lowest_is_best.value_or(false);
  const double scale = 1 + (lowest == (before.mean() >= 0) ? margin : -margin);
  const auto beyond = interval_of_change(before, tag.groups[in_order ? 1 : 0].means, scale,
                                         comparison.claims, tag.grain());
  return beyond && (lowest ? beyond->low > 0 : beyond->high < 0);
}

}  // namespace

Judgement judge_gate(const Comparison& comparison, double margin, bool all_wanted) {
  const Sweep& sweep = comparison.sweep;
  Judgement gate;
  const auto hinder = [&gate](const std::string& obstacle) {
    if (std::ranges::find(gate.obstacles, obstacle) == gate.obstacles.end()) {
      gate.obstacles.push_back(obstacle);
    }
  };
  // A repetition that died before its first score is in no group.
  for (const std::size_t index : sweep.counted()) {
    if (const SweepRun& run = sweep.runs[index]; run.outcome.is_bad()) {
      hinder(failure_of(run));
    }
  }
  for (const ComparedTag& tag : comparison.tags) {
    if (!tag.is_judged) {
      continue;
    }
    if (!tag.lowest_is_best && !all_wanted) {
      gate.undirected.push_back(tag.title());
    } else if (const std::string obstacle = obstacle_to(sweep, tag); !obstacle.empty()) {
      hinder(obstacle);
    } else {
      if (has_regressed(comparison, tag, margin)) {
        gate.worse.push_back(tag.title());
      }
      ++gate.judged;
    }
  }
  if (gate.judged == 0 && gate.obstacles.empty()) {
    hinder("no tag's name tells which way is best: give --tag and --best");
  }
  return gate;
}

}  // namespace ringscribe::detail
