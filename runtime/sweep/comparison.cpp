#include "sweep/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <string_view>
#include <tuple>

#include "base/utf8.hpp"
#include "sweep/direction.hpp"

namespace ringscribe::detail {
namespace {

/// Compares the groups of one tag.
class TagComparer {
 public:
  TagComparer(Sweep& sweep, ComparedTag tag)
      : sweep_(sweep),
        compared_(std::move(tag)),
        lowest_(compared_.lowest_is_best.value_or(false)) {}

  ComparedTag compare(std::span<const std::size_t> runs, const GroupBy& group_by) && {
    constexpr std::size_t widest_chart = 24;
    compared_.first_step = summary_of(runs.front()).cells().front().first_step;
    compared_.last_step = compared_.first_step;
    compared_.fewest_scored = summary_of(runs.front()).count();
    for (const std::size_t run : runs) {
      compared_.fewest_scored = std::min(compared_.fewest_scored, summary_of(run).count());
      compared_.most_scored = std::max(compared_.most_scored, summary_of(run).count());
      const auto& cells = summary_of(run).cells();
      compared_.first_step = std::min(compared_.first_step, cells.front().first_step);
      compared_.last_step = std::max(compared_.last_step, cells.back().last_step);
      width_ = std::min(std::max(width_, cells.size()), widest_chart);
    }
    std::vector<ComparedGroup>& groups = compared_.groups;
    for (RunGroup& group : groups_of(sweep_, runs, group_by)) {
      groups.push_back(compared(std::move(group)));
    }
    if (groups.size() == 2 && groups.front().means.mean() != 0) {
      for (ComparedGroup& group : groups) {
        group.ratio = group.means.mean() / groups.front().means.mean();
      }
    }
    std::ranges::sort(groups, {}, [this](const ComparedGroup& row) {
      const double mean = lowest_ ? row.means.mean() : -row.means.mean();
      const bool diverged = !std::isfinite(mean);
      return std::tuple(diverged, diverged ? 0 : mean, row.group.runs.front());
    });
    return std::move(compared_);
  }

 private:
  [[nodiscard]] const CurveSummary& summary_of(std::size_t run) const {
    return sweep_.runs[run].curves.at(compared_.tag).summary;
  }

  [[nodiscard]] ComparedGroup compared(RunGroup group) const {
    ComparedGroup row{std::move(group)};
    const std::size_t first = row.group.runs.front();
    row.hparams = sweep_.hparams_of(sweep_.runs[first]);
    row.min_last_step = row.last_step = summary_of(first).cells().back().last_step;
    std::vector<RunStatistics> columns(width_);
    for (const std::size_t run : row.group.runs) {
      const CurveSummary& summary = summary_of(run);
      row.means.add(summary.mean());
      if (sweep_.runs[run].outcome.is_bad()) {
        row.failed.push_back(run);
      }
      if (const auto& best = summary.best(lowest_);
          best && (!row.best ||
                   (lowest_ ? best->value < row.best->value : best->value > row.best->value))) {
        row.best = best;
        row.best_run = run;
      }
      row.min_last_step = std::min(row.min_last_step, summary.cells().back().last_step);
      row.last_step = std::max(row.last_step, summary.cells().back().last_step);
      std::erase_if(row.hparams, [&own = sweep_.hparams_of(sweep_.runs[run])](const auto& one) {
        return !own.contains(one.first) || key_of(own.at(one.first)) != key_of(one.second);
      });
      add_to_chart(summary, columns);
    }
    row.interval = interval_of_mean(row.means);
    for (const RunStatistics& column : columns) {
      row.chart.push_back(column.count() != 0 ? std::optional(column.mean()) : std::nullopt);
    }
    return row;
  }

  void add_to_chart(const CurveSummary& summary, std::vector<RunStatistics>& columns) const {
    const auto offset = [this](std::int64_t step) {
      return static_cast<double>(static_cast<std::uint64_t>(step) -
                                 static_cast<std::uint64_t>(compared_.first_step));
    };
    std::vector<std::pair<double, std::uint64_t>> sums(width_);
    for (const CurveSummary::Cell& cell : summary.cells()) {
      const double share = (offset(cell.first_step) + offset(cell.last_step)) / 2 /
                           std::max(offset(compared_.last_step), 1.0);
      auto& [sum, count] =
          sums[std::min(static_cast<std::size_t>(share * static_cast<double>(width_)), width_ - 1)];
      sum += cell.sum;
      count += cell.count;
    }
    for (std::size_t column = 0; column < width_; ++column) {
      if (const auto [sum, count] = sums[column]; count != 0) {
        columns[column].add(sum / static_cast<double>(count));
      }
    }
  }

  Sweep& sweep_;
  ComparedTag compared_;
  bool lowest_;
  std::size_t width_ = 0;
};

/// Judges each group by the best of the others, and the best by the one that comes closest to it.
void judge_groups(ComparedTag& tag, std::size_t claims) {
  const bool lowest = tag.lowest_is_best.value_or(false);
  const auto word_for = [&](const Interval& change) -> const char* {
    if (change.low <= 0 && change.high >= 0) {
      return "no clear difference";
    }
    const bool is_lower = change.high < 0;
    if (!tag.lowest_is_best) {
      return is_lower ? "lower" : "higher";
    }
    return is_lower == lowest ? "better" : "worse";
  };
  ComparedGroup& best = tag.groups.front();
  bool all_judged = true;
  for (ComparedGroup& row : std::span(tag.groups).subspan(1)) {
    row.change = interval_of_change(best.means, row.means, 1, claims, tag.grain());
    if (!row.change) {
      all_judged = all_judged && !std::isfinite(row.means.mean());
      continue;
    }
    row.verdict = word_for(*row.change);
    const Interval lead{-row.change->high, -row.change->low};
    if (!best.change || (lowest ? lead.high > best.change->high : lead.low < best.change->low)) {
      best.change = lead;
    }
  }
  best.change = all_judged ? best.change : std::nullopt;
  best.verdict = best.change ? word_for(*best.change) : "";
}

void judge_all(Comparison& comparison) {
  for (const ComparedTag& tag : comparison.tags) {
    // Any pair could have been that of the best and another.
    comparison.claims += tag.is_judged ? tag.groups.size() * (tag.groups.size() - 1) / 2 : 0;
  }
  for (ComparedTag& tag : comparison.tags) {
    if (tag.is_judged && comparison.group_by) {
      judge_groups(tag, comparison.claims);
    }
  }
}

void note_scores(Sweep& sweep, const ComparedTag& tag, std::span<const std::size_t> runs,
                 std::size_t last) {
  const auto curve = [&](std::size_t run) -> const SweepCurve& {
    return sweep.runs[run].curves.at(tag.tag);
  };
  if (const auto count = static_cast<std::uint64_t>(std::ranges::count_if(
          runs, [&](std::size_t run) { return curve(run).summary.count() < last; }));
      count != 0 && !distribution_of(tag.tag)) {
    sweep.add_note("in " + count_text(count, "run") + ", " + quote(tag.tag) + " has fewer than " +
                   std::to_string(last) + " points, so the mean is of all that there are");
  }
  if (const auto old =
          std::ranges::find_if(runs, [&](std::size_t run) { return curve(run).is_left_over; });
      old != runs.end() && !distribution_of(tag.tag)) {
    sweep.add_note("in " + quote_path(sweep.runs[*old].found.name) + ", " + quote(tag.tag) +
                   " comes only from a life that a later one restarted");
  }
}

/// What could make a verdict mislead.
void note_groups(Sweep& sweep, const ComparedTag& tag) {
  std::int64_t least = tag.last_step;
  for (const ComparedGroup& row : tag.groups) {
    least = std::min(least, row.min_last_step);
    for (const std::size_t run : row.group.runs) {
      if (row.group.runs.size() > 1 &&
          !std::isfinite(sweep.runs[run].curves.at(tag.tag).summary.mean())) {
        sweep.add_note(quote_path(sweep.runs[run].found.name) +
                       " has a score that is not finite, and so has its group");
      }
    }
  }
  if (!tag.groups.front().verdict.empty() && least >= 0 && least < tag.last_step / 2) {
    sweep.add_note("the runs are scored at different steps, from " + std::to_string(least) +
                   " to " + std::to_string(tag.last_step) +
                   ": to compare them at one, cut them with " + "ringscribe copy --to-step");
  }
}

/// Tells of the first two runs that differ in any of these facts of their latest lives.
void note_difference(Sweep& sweep, const char* what, std::initializer_list<const char*> names) {
  std::optional<std::pair<std::string, std::string>> first;
  for (const std::size_t index : sweep.counted()) {
    const SweepRun& run = sweep.runs[index];
    if (run.lives.empty()) {
      continue;
    }
    const Facts& facts = run.lives.rbegin()->second;
    std::string text;
    for (const std::string_view name : names) {
      const std::string_view value = fact_named(facts, name);
      const bool is_flag = name == "dirty";
      if (!value.empty() && (!is_flag || value == "true")) {
        text.append(text.empty() ? "" : ", ").append(is_flag ? "with changes" : value);
      }
    }
    if (first && !text.empty() && text != first->second) {
      sweep.add_note(std::string("the runs differ in ") + what + ": " + quote_path(first->first) +
                     " has " + quote_path(first->second) + ", and " + quote_path(run.found.name) +
                     " has " + quote_path(text));
      return;
    }
    if (!first && !text.empty()) {
      first.emplace(run.found.name, text);
    }
  }
}

void find_outcomes(Sweep& sweep) {
  FileSystem files;
  const auto outcome_at = [&](std::size_t run) {
    RunIndex index(files, sweep.runs[run].found.directory, sweep.runs[run].found.only);
    return outcome_of(index);
  };
  for (const std::size_t counted : sweep.counted()) {
    SweepRun& run = sweep.runs[counted];
    run.outcome = outcome_at(counted);
    for (const std::size_t fellow : run.fellows) {
      run.outcome = std::ranges::max(run.outcome, outcome_at(fellow), {}, &Outcome::state);
    }
  }
}

}  // namespace

double ComparedTag::grain() const {
  // A quantile is the middle of a bucket.
  return distribution_of(tag) && tag[tag.rfind('/') + 1] == 'p' ? 1.0 / 64 : 0;
}

Comparison compare_runs(const TreeEvents& tree, NameFilter& runs, NameFilter& tags,
                        const ComparisonRequest& request, const ReportHandler& on_report) {
  const auto selects = [&tags](std::string_view tag) {
    const auto distribution = distribution_of(tag);
    // A score of `latency/p99` is only of the last intervals, so its total comes with it.
    return tags(tag) ||
           (distribution &&
            (tags(*distribution) ||
             tags.names(std::string(*distribution).append(tag.substr(tag.rfind('/'))))));
  };
  Comparison comparison{read_sweep(tree, {selects, true, request.last, request.parts}, on_report)};
  Sweep& sweep = comparison.sweep;
  require_curves(sweep, runs, tags);
  const bool is_by_path = request.group_by == GroupBy({std::string(by_path_name)});
  comparison.group_by = is_by_path ? request.group_by : checked_grouping(sweep, request.group_by);
  comparison.group_by = request.group_by ? comparison.group_by : usual_grouping(sweep);
  find_outcomes(sweep);
  note_difference(sweep, "commit", {"commit", "dirty"});
  note_difference(sweep, "machine", {"host", "cpu", "gpus"});

  const auto by_measure = runs_by_measure(sweep);
  const bool has_results = std::ranges::any_of(
      by_measure, [](const auto& one) { return !is_housekeeping(one.first.tag); });
  for (const auto& [measure, its_runs] : by_measure) {
    const auto has_totals = [&](const std::string& stem) {
      return by_measure.contains({stem + "/total/count", measure.part});
    };
    const std::string& tag = measure.tag;
    const std::string stem = has_totals(tag) ? tag : tag.substr(0, tag.rfind('/'));
    const bool is_interval = has_totals(stem);
    // Unless they are asked for, totals stand for intervals, and the machine is no result.
    if (tags.selects_all() && (is_interval || is_housekeeping(tag)) && has_results) {
      continue;
    }
    ComparedTag compared{measure};
    const std::string total = stem + "/total" + (stem == tag ? "/mean" : tag.substr(stem.size()));
    compared.lowest_is_best =
        lowest_is_best(by_measure.contains({total, measure.part}) ? total : tag);
    compared.is_judged =
        !distribution_of(tag) || tags.names(tag) ||
        (compared.lowest_is_best && !tag.ends_with("/min") && !tag.ends_with("/max"));
    if (request.lowest_is_best &&
        (!distribution_of(tag) || !tag.ends_with("/rate") || tags.names(tag))) {
      compared.lowest_is_best = request.lowest_is_best;
    }
    comparison.tags.push_back(
        TagComparer(sweep, std::move(compared)).compare(its_runs, comparison.group_by));
    note_scores(sweep, comparison.tags.back(), its_runs, request.last);
    if (!tags.selects_all()) {
      note_runs_without(sweep, tag);
    }
  }
  std::ranges::sort(comparison.tags, {}, [](const ComparedTag& one) {
    return std::tuple(std::string_view(one.tag), std::get<1>(prominence_of(one.part, false)),
                      std::string_view(one.part));
  });
  judge_all(comparison);
  for (const ComparedTag& tag : comparison.tags) {
    note_groups(sweep, tag);
  }
  return comparison;
}

std::vector<std::pair<const char*, RowField>> fields_of(const Sweep& sweep, const ComparedTag& tag,
                                                        const ComparedGroup& row) {
  const RowField none = nullptr;
  const auto number = [&](std::optional<double> one) { return one ? RowField(*one) : none; };
  const auto text = [&](const std::string& one) { return one.empty() ? none : RowField(one); };
  const auto end = [&](const std::optional<Interval>& one, double Interval::* which) {
    return one ? RowField((*one).*which) : none;
  };
  return {{"runs", static_cast<std::int64_t>(row.means.count())},
          {"mean", row.means.mean()},
          {"std", number(row.means.deviation())},
          {"best", row.best ? RowField(row.best->value) : none},
          {"best_step", row.best ? RowField(row.best->step) : none},
          {"best_run", text(row.best ? sweep.runs[row.best_run].found.name : "")},
          {"min_last_step", row.min_last_step},
          {"last_step", row.last_step},
          {"ratio", number(row.ratio)},
          {"failed", static_cast<std::int64_t>(row.failed.size())},
          {"part", text(tag.part)},
          {"best_is", text(tag.lowest_is_best.value_or(false) ? "min" : "max")},
          {"mean_low", end(row.interval, &Interval::low)},
          {"mean_high", end(row.interval, &Interval::high)},
          {"change_low", end(row.change, &Interval::low)},
          {"change_high", end(row.change, &Interval::high)},
          {"verdict", text(row.verdict)}};
}

}  // namespace ringscribe::detail
