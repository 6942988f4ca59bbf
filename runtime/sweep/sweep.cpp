#include "sweep/sweep.hpp"

#include <algorithm>
#include <set>

#include "base/utf8.hpp"
#include "query/name_filter.hpp"
#include "sweep/copied_runs.hpp"
#include "sweep/parts.hpp"
#include "sweep/run_survey.hpp"

namespace ringscribe::detail {
namespace {

/// What is known of a run among the others.
struct Relations : RunTraits {
  std::optional<std::size_t> above;
  /// If so, its metrics may become those of that run.
  bool below_selected = false;
  bool is_part = false;
  /// Those to which its sub-runs of `add_hparams` give different values.
  NameSet disputed;
};

/// What the runs under each path have in common at the start of their names.
std::vector<std::string> names_of_paths(const TreeEvents& tree) {
  std::vector<std::optional<std::string_view>> common(tree.path_count());
  for (const FoundRun& run : tree.all_runs()) {
    std::string_view name = common.at(run.given).value_or(run.name);
    while (name != "." && name != run.name && !run.name.starts_with(std::string(name) + '/')) {
      name = name_above(name).value_or(".");
    }
    common.at(run.given) = name;
  }
  std::vector<std::string> names;
  names.reserve(common.size());
  for (const auto& name : common) {
    names.emplace_back(name.value_or(""));
  }
  return names;
}

class SweepReader {
 public:
  SweepReader(const TreeEvents& tree, const SweepRequest& request)
      : tree_(tree), request_(request), traits_(tree.all_runs().size()) {
    std::set<std::string_view> selected;
    for (const FoundRun& run : tree.runs()) {
      selected.insert(run.name);
    }
    std::map<std::string_view, std::size_t> indexes;
    for (const FoundRun& run : tree.all_runs()) {
      const std::size_t index = runs_.size();
      runs_.push_back({.found = run, .counts = selected.contains(run.name), .described_by = index});
      indexes.emplace(run.name, index);
      // A run's name sorts after those of the runs above it.
      for (auto name = name_above(run.name); name && !traits_[index].above;
           name = name_above(*name)) {
        if (const auto found = indexes.find(*name); found != indexes.end()) {
          traits_[index].above = found->second;
          traits_[index].below_selected = runs_[found->second].counts;
        }
      }
    }
  }

  Sweep read(const ReportHandler& on_report) && {
    const std::vector<std::size_t> needed = needed_runs();
    run_jobs(
        needed.size(),
        [&](std::size_t job, const ReportHandler& report) { survey(needed[job], report); },
        on_report);
    std::map<std::size_t, std::vector<std::size_t>> described_below;
    for (const std::size_t index : needed) {
      if (const auto above = traits_[index].above; above && traits_[index].sessions != 0) {
        described_below[*above].push_back(index);
      }
    }
    for (auto& [above, below] : described_below) {
      adopt(above, std::move(below));
    }
    std::map<std::size_t, std::vector<std::size_t>> workers;
    for (const std::size_t index : needed) {
      if (const auto above = traits_[index].above;
          above && traits_[index].is_folded_into(traits_[*above])) {
        workers[*above].push_back(index);
        leave_out_if_combined(index, *above);
      }
    }
    for (const auto& [job, its_workers] : workers) {
      take_common_hparams(job, its_workers);
      if (runs_[job].lives.empty()) {
        runs_[job].lives = runs_[its_workers.front()].lives;
      }
    }
    for (const std::size_t index : needed) {
      if (const auto above = traits_[index].above;
          above && (runs_[index].hparams.empty() || traits_[index].is_part)) {
        runs_[index].described_by = runs_[*above].described_by;
      }
    }
    std::vector<std::string> notes = this->notes();
    return {std::move(runs_), std::move(notes)};
  }

 private:
  /// The selected runs, and those that their hyperparameters could come from.
  [[nodiscard]] std::vector<std::size_t> needed_runs() const {
    std::vector<bool> describes(runs_.size());
    for (std::size_t index = 0; index < runs_.size(); ++index) {
      for (std::optional at = index; runs_[index].counts && at; at = traits_[*at].above) {
        describes[*at] = true;
      }
    }
    std::vector<std::size_t> needed;
    for (std::size_t index = 0; index < runs_.size(); ++index) {
      // A job's may be in the sub-run of `add_hparams` of one of its workers.
      const auto above = traits_[index].above;
      const std::size_t higher = traits_[above.value_or(index)].above.value_or(index);
      if (describes[index] || (above && describes[*above]) ||
          (describes[higher] && runs_[higher].counts)) {
        needed.push_back(index);
      }
    }
    return needed;
  }

  void survey(std::size_t index, const ReportHandler& report) {
    SweepRun run = runs_[index];
    const bool selected = run.counts;
    run.counts = selected || traits_[index].below_selected;
    const auto tell = [&](const ReadNotice& notice) {
      if (selected) {
        report({notice});
      }
    };
    const ReadOptions options{.skip_damage = tree_.options().skip_damage || !selected,
                              .apply_restarts = run.counts && request_.selects,
                              .on_notice = tell};
    static_cast<RunTraits&>(traits_[index]) = survey_run(run, index, request_, options, report);
    run.counts = selected;
    runs_[index] = std::move(run);
  }

  void leave_out_if_combined(std::size_t worker, std::size_t job) {
    SweepRun& run = runs_[worker];
    if (!runs_[job].counts || !run.counts) {
      return;
    }
    std::erase_if(run.curves, [&](const auto& curve) {
      const bool combined = runs_[job].curves.contains(curve.first);
      points_of_workers_ += combined ? curve.second.points() : 0;
      return combined;
    });
    run.counts = !run.curves.empty();
  }

  /// Gives a run those on which `others` agree, and returns the names of the rest.
  NameSet take_common_hparams(std::size_t index, const std::vector<std::size_t>& others) {
    Hparams all = runs_[index].hparams;
    NameSet differing;
    for (const std::size_t one : others) {
      unite(all, runs_[one].hparams, differing);
    }
    std::erase_if(all, [&](const auto& one) { return differing.contains(one.first); });
    runs_[index].hparams.merge(all);
    return differing;
  }

  /// `below` are the sub-runs of `index` that have hyperparameters.
  void adopt(std::size_t index, std::vector<std::size_t> below) {
    // Several sessions in a directory with no curves are the trials of a sweep.
    if (traits_[index].most_points == 0 && below.size() > 1) {
      return;
    }
    std::erase_if(below, [this](std::size_t one) { return !traits_[one].is_of_add_hparams(); });
    SweepRun& run = runs_[index];
    // Those from before the run was last resumed only fill in what the later ones lack.
    std::vector<std::size_t> latest = below;
    std::erase_if(latest, [&](std::size_t one) {
      return traits_[one].session_time < traits_[index].resumed_at;
    });
    if (!latest.empty() && traits_[index].session_time < traits_[index].resumed_at) {
      std::erase_if(run.hparams,
                    [&](const auto& one) { return runs_[latest[0]].hparams.contains(one.first); });
    }
    if (NameSet differing = take_common_hparams(index, latest.empty() ? below : latest);
        !differing.empty()) {
      if (run.counts && !run.curves.empty()) {
        traits_[index].disputed = std::move(differing);
      }
      return;  // So are sessions that contradict each other.
    }
    std::ranges::sort(
        below, {}, [this](std::size_t one) { return std::pair(traits_[one].session_time, one); });
    for (; !below.empty(); below.pop_back()) {
      SweepRun& part = runs_[below.back()];
      traits_[below.back()].is_part = true;
      run.hparams.insert(part.hparams.begin(), part.hparams.end());
      if (run.counts) {
        part.counts = false;
        run.curves.merge(part.curves);
        for (const auto& [tag, curve] : std::exchange(part.curves, {})) {
          repeated_metrics_ += curve.points();
        }
      }
    }
  }

  [[nodiscard]] std::vector<std::string> notes() const {
    std::vector<std::string> notes;
    for (std::size_t index = 0; index < runs_.size(); ++index) {
      if (const NameSet& changed = traits_[index].changed; !changed.empty()) {
        notes.push_back(
            "the run " + quote_path(runs_[index].found.name) + " recorded " +
            quote(*changed.begin()) +
            " again with another value: the latest counts, while TensorBoard shows the first");
      }
      if (const NameSet& disputed = traits_[index].disputed; !disputed.empty()) {
        notes.push_back("the calls of add_hparams in the run " +
                        quote_path(runs_[index].found.name) + " disagree on " +
                        quote(*disputed.begin()) + ", so each counts as a run of its own");
      }
    }
    if (points_of_workers_ != 0) {
      notes.push_back("left out " + count_text(points_of_workers_, "point") +
                      " of workers' sub-runs, because their jobs' own curves combine them");
    }
    if (repeated_metrics_ != 0) {
      notes.push_back("left out " + count_text(repeated_metrics_, "metric") +
                      " of add_hparams, because the run itself or a later call has the same tag");
    }
    return notes;
  }

  const TreeEvents& tree_;
  const SweepRequest& request_;
  std::vector<SweepRun> runs_;
  std::vector<Relations> traits_;
  std::uint64_t points_of_workers_ = 0;
  std::uint64_t repeated_metrics_ = 0;
};

}  // namespace

std::vector<std::size_t> Sweep::counted() const {
  std::vector<std::size_t> indexes;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    if (runs[index].counts) {
      indexes.push_back(index);
    }
  }
  return indexes;
}

Sweep read_sweep(const TreeEvents& tree, const SweepRequest& request,
                 const ReportHandler& on_report) {
  Sweep sweep = SweepReader(tree, request).read(on_report);
  FileSystem files;
  leave_out_copied_runs(files, sweep);
  sweep.path_names = names_of_paths(tree);
  sweep.parts_are_given = request.parts.none || !request.parts.named.empty();
  if (request.selects) {
    find_parts(sweep, request, tree.runs().size() != tree.all_runs().size(), on_report);
  }
  return sweep;
}

std::optional<std::string_view> name_above(std::string_view run) {
  if (run == ".") {
    return std::nullopt;
  }
  const std::size_t slash = run.rfind('/');
  return slash == std::string_view::npos ? "." : run.substr(0, slash);
}

std::vector<std::pair<std::string, std::string>> hparam_columns(const Sweep& sweep) {
  NameSet names;
  for (const std::size_t index : sweep.counted()) {
    for (const auto& [name, value] : sweep.hparams_of(sweep.runs[index])) {
      names.insert(name);
    }
  }
  std::vector<std::pair<std::string, std::string>> columns;
  for (const std::string& name : names) {
    columns.emplace_back(column_title(name, {"run", "tag", "step", "wall_time", "value"}, names),
                         name);
  }
  return columns;
}

std::string column_title(const std::string& name, const NameSet& reserved, const NameSet& names) {
  std::string title = name;
  while (reserved.contains(title) || (title != name && names.contains(title))) {
    title.insert(0, "hparam/");
  }
  return title;
}

}  // namespace ringscribe::detail
