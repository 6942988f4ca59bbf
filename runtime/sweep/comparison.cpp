#include "sweep/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>
#include <stdexcept>
#include <string_view>
#include <tuple>

#include "base/utf8.hpp"

namespace ringscribe::detail {
namespace {

using RunsByTag = std::map<std::string, std::vector<std::size_t>>;

/// For `latency/total/p50`, returns `latency`.
std::optional<std::string_view> distribution_of(std::string_view tag) {
  constexpr std::string_view total = "/total";
  const std::string_view stem = tag.substr(0, tag.rfind('/'));
  if (stem.size() == tag.size() || !stem.ends_with(total)) {
    return std::nullopt;
  }
  return stem.substr(0, stem.size() - total.size());
}

/// Each tag's runs are in the order of the paths that they were found under.
RunsByTag runs_by_tag(const Sweep& sweep) {
  std::vector<std::size_t> runs = sweep.counted();
  std::ranges::sort(runs, {},
                    [&](std::size_t run) { return std::pair(sweep.runs[run].found.given, run); });
  RunsByTag by_tag;
  for (const std::size_t run : runs) {
    for (const auto& [tag, curve] : sweep.runs[run].curves) {
      by_tag[tag].push_back(run);
    }
  }
  return by_tag;
}

void require_hparams(const Sweep& sweep, const GroupBy& group_by) {
  if (!group_by) {
    return;
  }
  NameSet names;
  for (const auto& [title, name] : hparam_columns(sweep)) {
    names.insert(name);
  }
  for (const std::string& name : *group_by) {
    if (!names.contains(name)) {
      throw std::invalid_argument("ringscribe: " + no_match_text("hyperparameter", name, names));
    }
  }
}

void add_note(Sweep& sweep, std::string note) {
  if (sweep.notes.empty() || sweep.notes.back() != note) {
    sweep.notes.push_back(std::move(note));
  }
}

/// Keras's `train` and `validation`, or a job's ranks, are not seeds.
void note_sub_runs_of_one(Sweep& sweep, std::span<const RunGroup> groups) {
  for (const RunGroup& group : groups) {
    std::map<std::size_t, std::size_t> described;
    for (const std::size_t index : group.runs) {
      const SweepRun& run = sweep.runs[index];
      if (const auto [first, is_new] = described.emplace(run.described_by, index);
          !is_new && !sweep.hparams_of(run).empty()) {
        add_note(sweep, quote_path(sweep.runs[first->second].found.name) + " and " +
                            quote_path(run.found.name) +
                            " count as two runs of a group, but share one record of "
                            "hyperparameters: if they are not seeds, select the runs that are");
        return;
      }
    }
  }
}

std::vector<RunGroup> groups_of(Sweep& sweep, std::span<const std::size_t> runs,
                                const GroupBy& group_by) {
  std::vector<RunGroup> groups;
  std::map<std::vector<std::string>, std::size_t> places;
  for (const std::size_t index : runs) {
    const SweepRun& run = sweep.runs[index];
    if (!group_by) {
      groups.push_back({{{"run", run.found.name}}, {index}});
      continue;
    }
    const Hparams& hparams = sweep.hparams_of(run);
    RunGroup group;
    std::vector<std::string> key;
    for (const std::string& name : *group_by) {
      const auto found = hparams.find(name);
      const auto value = found != hparams.end() ? std::optional(found->second) : std::nullopt;
      key.push_back(value ? key_of(*value) : "");
      group.key.emplace_back(name, value);
    }
    const auto [place, is_new] = places.emplace(std::move(key), groups.size());
    if (is_new) {
      groups.push_back(std::move(group));
    }
    groups[place->second].runs.push_back(index);
  }
  note_sub_runs_of_one(sweep, groups);
  return groups;
}

void note_runs_without(Sweep& sweep, const std::string& tag) {
  std::vector<std::size_t> lacking = sweep.counted();
  std::erase_if(lacking, [&](std::size_t run) { return sweep.runs[run].curves.contains(tag); });
  if (!lacking.empty()) {
    add_note(sweep, "left out " + count_text(lacking.size(), "run") + " with no scalar " +
                        quote(tag) + (lacking.size() == 1 ? ": " : ", such as ") +
                        quote_path(sweep.runs[lacking.front()].found.name));
  }
}

/// Compares the groups of one tag.
class TagComparer {
 public:
  TagComparer(Sweep& sweep, const std::string& tag, CurveSummary::Rules rules)
      : sweep_(sweep), compared_{tag}, rules_(rules) {}

  ComparedTag compare(std::span<const std::size_t> runs, const GroupBy& group_by) && {
    constexpr std::size_t widest_chart = 24;
    compared_.first_step = summary_of(runs.front()).cells().front().first_step;
    compared_.last_step = compared_.first_step;
    for (const std::size_t run : runs) {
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
      const double mean = rules_.lowest_is_best ? row.means.mean() : -row.means.mean();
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
      if (const auto& best = summary.best();
          best && (!row.best || rules_.beats(best->value, row.best->value))) {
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
  CurveSummary::Rules rules_;
  std::size_t width_ = 0;
};

void note_short_curves(Sweep& sweep, const std::string& tag, std::span<const std::size_t> runs,
                       std::size_t last) {
  if (const auto count = static_cast<std::uint64_t>(std::ranges::count_if(
          runs,
          [&](std::size_t run) { return sweep.runs[run].curves.at(tag).summary.count() < last; }));
      count != 0) {
    add_note(sweep, "in " + count_text(count, "run") + ", " + quote(tag) + " has fewer than " +
                        std::to_string(last) + " points, so the mean is of all that there are");
  }
}

}  // namespace

std::map<std::string, std::vector<RunGroup>> group_runs(Sweep& sweep, const GroupBy& group_by) {
  require_hparams(sweep, group_by);
  std::map<std::string, std::vector<RunGroup>> groups;
  for (const auto& [tag, runs] : runs_by_tag(sweep)) {
    note_runs_without(sweep, tag);
    groups[tag] = groups_of(sweep, runs, group_by);
  }
  return groups;
}

void require_curves(Sweep& sweep, NameFilter& runs, NameFilter& tags) {
  const std::vector<std::size_t> counted = sweep.counted();
  const std::vector<std::string> complaints = complaints_of(runs, tags, !counted.empty());
  if (std::ranges::all_of(counted,
                          [&](std::size_t run) { return sweep.runs[run].curves.empty(); })) {
    std::string message;
    for (const std::string& complaint : complaints) {
      message += (message.empty() ? "" : "; ") + complaint;
    }
    const char* const otherwise =
        tags.selects_all() ? "the runs have no scalars" : "the selected tags are not scalars";
    throw std::invalid_argument("ringscribe: " + (message.empty() ? otherwise : message));
  }
  sweep.notes.insert(sweep.notes.end(), complaints.begin(), complaints.end());
}

Comparison compare_runs(const TreeEvents& tree, NameFilter& runs, NameFilter& tags,
                        const GroupBy& group_by, CurveSummary::Rules rules,
                        const ReportHandler& on_report) {
  const auto selects = [&tags](std::string_view tag) {
    const auto distribution = distribution_of(tag);
    return tags(tag) || (distribution && tags(*distribution));
  };
  Comparison comparison{read_sweep(tree, {selects, rules}, on_report)};
  Sweep& sweep = comparison.sweep;
  require_curves(sweep, runs, tags);
  require_hparams(sweep, group_by);

  FileSystem files;
  for (const std::size_t counted : sweep.counted()) {
    SweepRun& run = sweep.runs[counted];
    RunIndex index(files, run.found.directory, run.found.only);
    run.outcome = outcome_of(index);
  }

  const RunsByTag by_tag = runs_by_tag(sweep);
  const auto is_benchmark = [&](const std::string& tag) {
    const auto found = by_tag.find(tag);
    return !group_by && distribution_of(tag) && found != by_tag.end() && found->second.size() == 2;
  };
  for (const auto& [tag, its_runs] : by_tag) {
    // Unless they are asked for, a benchmark's totals stand for its intervals.
    const bool is_interval = is_benchmark(tag + "/total/count") ||
                             is_benchmark(tag.substr(0, tag.rfind('/')) + "/total/count");
    if (!is_benchmark(tag) && (tags.selects_all() ? is_interval : !tags(tag))) {
      continue;
    }
    comparison.tags.push_back(TagComparer(sweep, tag, rules).compare(its_runs, group_by));
    comparison.tags.back().is_benchmark = is_benchmark(tag);
    if (!distribution_of(tag)) {
      note_short_curves(sweep, tag, its_runs, rules.last);
    }
    if (!tags.selects_all()) {
      note_runs_without(sweep, tag);
    }
  }
  return comparison;
}

}  // namespace ringscribe::detail
