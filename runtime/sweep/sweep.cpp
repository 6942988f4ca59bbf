#include "sweep/sweep.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "base/utf8.hpp"
#include "format/kinds.hpp"
#include "format/place.hpp"
#include "format/tag_map.hpp"
#include "query/name_filter.hpp"
#include "sweep/copied_runs.hpp"

namespace ringscribe::detail {
namespace {

/// What tells a run from a part of another.
struct RunTraits {
  /// `add_hparams` writes a session's start, and one value of each metric.
  [[nodiscard]] bool is_of_add_hparams() const noexcept {
    return !is_worker && sessions != 0 && most_points <= sessions;
  }

  [[nodiscard]] bool is_folded_into(const RunTraits& job) const noexcept {
    using Joining = Place::Joining;
    return folded_above ||
           (is_worker && job.has_combined &&
            (job.joining == Joining::all || (!is_apart && job.joining != Joining::none &&
                                             (!is_named || job.joining == Joining::named))));
  }

  std::optional<std::size_t> above;
  /// If so, its metrics may become those of that run.
  bool below_selected = false;
  std::uint64_t sessions = 0;
  double session_time = 0;
  /// Of any one tag, selected or not.
  std::uint64_t most_points = 0;
  bool is_worker = false;
  bool folded_above = false;
  bool is_named = false;
  bool is_apart = false;
  Place::Joining joining = Place::Joining::usual;
  bool has_combined = false;
  bool is_part = false;
  /// Hyperparameters that were recorded again with another value.
  NameSet changed;
  /// Those to which its sub-runs of `add_hparams` give different values.
  NameSet disputed;
};

/// Adds those of `added` that are new, and notes in `differing` those that have another value.
void unite(Hparams& hparams, const Hparams& added, NameSet& differing) {
  for (const auto& [name, value] : added) {
    if (key_of(hparams.try_emplace(name, value).first->second) != key_of(value)) {
      differing.insert(name);
    }
  }
}

/// One pass over a run.
class RunSurvey {
 public:
  RunSurvey(SweepRun run, const SweepRequest& request) : run_(std::move(run)), request_(request) {}

  /// Returns false, early, if the run turns out to need `apply_restarts`.
  bool read(TreeEvents& events, const ReportHandler& report) {
    const auto take = [this](const PlainScalars& scalars) {
      scalars.for_each([&](std::string_view tag, double number, std::string_view) {
        add(tag, scalars.step, scalars.wall_time, PointValues::one(number));
      });
    };
    std::uint64_t reported = 0;
    const auto holds = [&] { return !events.hopes() || (!went_back_ && !events.doubts()); };
    while (holds() && events.next() != nullptr) {
      note(events.parsed());
      events.take_plain_scalars(take);
      if (const std::uint64_t read = events.bytes_read();
          read - reported >= bytes_between_reports) {
        report({.bytes_read = read - std::exchange(reported, read)});
      }
    }
    report({.bytes_read = events.bytes_read() - reported});
    return holds();
  }

  void finish(std::size_t index, SweepRun& run, RunTraits& traits) {
    for (auto& [name, tag] : tags_) {
      traits_.most_points = std::max(traits_.most_points, tag.curve.points);
      if (tag.selected && tag.curve.points != 0) {
        end_step(tag);
        tag.curve.source = index;
        tag.curve.summary.finish();
        run_.curves.emplace(name, std::move(tag.curve));
      }
    }
    run = std::move(run_);
    traits_.above = traits.above;
    traits = std::move(traits_);
  }

 private:
  struct Tag {
    bool selected = false;
    std::int64_t last_step = 0;
    SweepCurve curve = {};
    /// The rows of that step, which count as their mean.
    PointValues latest = {};
    double sum = 0;
    std::uint64_t rows = 0;
  };

  void end_step(Tag& tag) const {
    if (const std::uint64_t rows = std::exchange(tag.rows, 0);
        rows != 0 && request_.summary.last != 0) {
      tag.curve.summary.add(
          request_.summary, tag.last_step,
          rows == 1 ? tag.latest : PointValues::one(tag.sum / static_cast<double>(rows)));
    }
    tag.sum = 0;
  }

  Tag& tag_of(std::string_view name) {
    if (const auto found = tags_.find(name); found != tags_.end()) [[likely]] {
      return found->second;
    }
    const bool selected = run_.counts && request_.selects && request_.selects(name);
    return entry_of(tags_, name, Tag{selected});
  }

  void add(std::string_view name, std::int64_t step, double wall_time, const PointValues& values) {
    if (!run_.origin) [[unlikely]] {
      const auto bits = [](double number) { return std::bit_cast<std::uint64_t>(number); };
      run_.origin.emplace(bits(opened_.value_or(0)), bits(wall_time), step, bits(values.mean),
                          name);
    }
    Tag& tag = tag_of(name);
    if (tag.selected) {
      went_back_ = went_back_ || (tag.curve.points != 0 && step <= tag.last_step);
      if (step != tag.last_step) {
        end_step(tag);
      }
      tag.last_step = step;
      tag.latest = values;
      tag.sum += values.mean;
      ++tag.rows;
    }
    ++tag.curve.points;
  }

  void note(const EventParser& parsed) {
    const Event& event = parsed.event;
    opened_ = opened_.value_or(event.wall_time);
    if (parsed.workers.mark) {
      const Place place = place_in(*parsed.workers.mark);
      is_old_ = place.format < Place::present_format;
      traits_.is_worker = traits_.is_worker || place.is_worker() ||
                          (is_old_ && place.role == Place::Role::displaced);
      traits_.is_named = place.role == Place::Role::named && !is_old_;
      traits_.folded_above = traits_.folded_above || place.folded_above;
      traits_.is_apart = place.joining == Place::Joining::none;
      traits_.joining = std::max(traits_.joining, place.joining);
    }
    traits_.has_combined = traits_.has_combined || parsed.workers.folded;
    for (const EventValue& value : event.values) {
      if (value.kind == Kind::scalar && value.number) {
        add(value.tag, event.step, event.wall_time, parsed.values_behind(value));
      } else if (const auto hparams = hparams_in(value)) {
        unite(run_.hparams, *hparams, traits_.changed);
        ++traits_.sessions;
        traits_.session_time = std::max(traits_.session_time, event.wall_time);
      } else if (!value.tag.starts_with("_hparams_/") && !facts_of(value.kind).stepless &&
                 tag_of(value.tag).selected) {
        ++run_.other_values;
      }
    }
  }

  SweepRun run_;
  const SweepRequest& request_;
  RunTraits traits_;
  TagMap<Tag> tags_;
  /// The time of the first event.
  std::optional<double> opened_;
  bool is_old_ = false;
  bool went_back_ = false;
};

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
    const auto counts = [this](std::string_view tag, Kind kind) {
      return kind == Kind::scalar && request_.selects && request_.selects(tag);
    };
    TreeEvents events(run.found,
                      {.skip_damage = tree_.options().skip_damage || !selected,
                       .apply_restarts = run.counts && request_.selects,
                       .on_notice = tell},
                      {.counts = counts, .hopeful = true});
    for (;; run.goes_back = true, events.start_again()) {
      if (RunSurvey pass(run, request_); pass.read(events, report)) {
        pass.finish(index, runs_[index], traits_[index]);
        runs_[index].counts = selected;
        return;
      }
    }
  }

  void leave_out_if_combined(std::size_t worker, std::size_t job) {
    SweepRun& run = runs_[worker];
    if (!runs_[job].counts || !run.counts) {
      return;
    }
    std::erase_if(run.curves, [&](const auto& curve) {
      const bool combined = runs_[job].curves.contains(curve.first);
      points_of_workers_ += combined ? curve.second.points : 0;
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
    if (NameSet differing = take_common_hparams(index, below); !differing.empty()) {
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
      if (run.counts) {
        part.counts = false;
        run.curves.merge(part.curves);
        for (const auto& [tag, curve] : std::exchange(part.curves, {})) {
          repeated_metrics_ += curve.points;
        }
      }
    }
  }

  [[nodiscard]] std::vector<std::string> notes() const {
    std::vector<std::string> notes;
    for (std::size_t index = 0; index < runs_.size(); ++index) {
      if (const NameSet& changed = traits_[index].changed; !changed.empty()) {
        notes.push_back("the run " + quote_path(runs_[index].found.name) + " recorded " +
                        quote(*changed.begin()) +
                        " again with another value: the first counts, as in TensorBoard");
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
  std::vector<RunTraits> traits_;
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
