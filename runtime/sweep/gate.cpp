#include "sweep/gate.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/utf8.hpp"
#include "sweep/direction.hpp"

namespace ringscribe::detail {
namespace {

std::string failure_of(const SweepRun& run) {
  return quote_path(run.found.name) + " did not end well: " + run.outcome.text();
}

/// How many repetitions lie under each path. A run that holds others is none.
std::array<std::size_t, 2> count_repetitions(const Sweep& sweep) {
  std::array<NameSet, 2> wholes;
  NameSet holders;
  for (const std::size_t index : sweep.counted()) {
    const SweepRun& run = sweep.runs[index];
    wholes.at(run.found.given).insert(run.whole);
    holders.emplace(name_above(run.whole).value_or(""));
  }
  const auto is_leaf = [&holders](const std::string& name) { return !holders.contains(name); };
  return {static_cast<std::size_t>(std::ranges::count_if(wholes[0], is_leaf)),
          static_cast<std::size_t>(std::ranges::count_if(wholes[1], is_leaf))};
}

/// Empty if the sides of a measure are sets of repetitions that can be set side by side.
std::string mismatch_in(const Sweep& sweep, const ComparedTag& tag,
                        const std::array<std::size_t, 2>& repetitions, bool pools_settings) {
  std::array<std::size_t, 2> having{};
  for (const ComparedGroup& side : tag.groups) {
    const std::size_t given = sweep.runs[side.group.runs[0]].found.given;
    having.at(given) = std::min(side.group.runs.size(), repetitions.at(given));
    if (const auto setting = differing_setting(sweep, side.group.runs);
        setting && !pools_settings) {
      return "the runs of " + quote_path(sweep.path_names[given]) + " differ in " +
             quote(*setting) + ": choose one setting with --run, or pool them with --group-by path";
    }
  }
  // A path may hold several benchmarks, each with its own tags, but then both do.
  if (having[0] * repetitions[1] == having[1] * repetitions[0]) {
    return {};
  }
  const std::size_t worse = having[0] * repetitions[1] < having[1] * repetitions[0] ? 0 : 1;
  return "only " + std::to_string(having.at(worse)) + " of the " +
         count_text(repetitions.at(worse), "repetition") + " of " +
         quote_path(sweep.path_names[worse]) + " have " + quote(tag.title());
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
  const RunStatistics& after = tag.groups[in_order ? 1 : 0].means;
  const auto beyond = interval_of_change(before, after, scale, comparison.claims, tag.grain());
  const double grain = before.mean() >= 0 ? tag.grain() : -tag.grain();
  return beyond &&
         (lowest
              ? beyond->low > 0 || lie_apart(before, scale + grain, after, 1, comparison.claims)
              : beyond->high < 0 || lie_apart(after, 1, before, scale - grain, comparison.claims));
}

}  // namespace

Judgement judge_gate(const Comparison& comparison, const GateRules& rules) {
  const Sweep& sweep = comparison.sweep;
  const std::array<std::size_t, 2> repetitions = count_repetitions(sweep);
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
    if (!tag.lowest_is_best && !rules.all_wanted) {
      gate.undirected.push_back(tag.title());
    } else if (const std::string obstacle = obstacle_to(sweep, tag); !obstacle.empty()) {
      hinder(obstacle);
    } else {
      if (const std::string mismatch = mismatch_in(sweep, tag, repetitions, rules.pools_settings);
          !mismatch.empty()) {
        hinder(mismatch);
      }
      if (has_regressed(comparison, tag, rules.margin)) {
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
