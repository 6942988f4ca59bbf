#include "sweep/parts.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include "base/utf8.hpp"
#include "sweep/curve_merger.hpp"

namespace ringscribe::detail {
namespace {

std::string_view last_name(std::string_view run) { return run.substr(run.rfind('/') + 1); }

/// For `rank-3`, `rank3` or `worker_3`, returns 3.
std::optional<std::uint64_t> rank_in(std::string_view folder) {
  for (const std::string_view word :
       {"rank", "Rank", "RANK", "global_rank", "local_rank", "worker", "process", "replica"}) {
    std::string_view rest = folder.substr(std::min(word.size(), folder.size()));
    rest.remove_prefix(rest.starts_with('-') || rest.starts_with('_') ? 1 : 0);
    std::uint64_t rank = 0;
    if (const auto read = std::from_chars(rest.data(), rest.data() + rest.size(), rank);
        folder.starts_with(word) && read.ec == std::errc() &&
        read.ptr == rest.data() + rest.size()) {
      return rank;
    }
  }
  return std::nullopt;
}

bool is_stage(std::string_view folder) {
  constexpr std::array stages{"train", "training", "validation", "valid",
                              "val",   "eval",     "evaluation", "test"};
  return std::ranges::find(stages, folder) != stages.end();
}

class PartFinder {
 public:
  PartFinder(const Sweep& sweep, const SweepRequest& request) : request_(request) {
    for (const SweepRun& run : sweep.runs) {
      runs_.emplace(run.found.name, &run);
      for (std::string_view name = run.found.name; name != ".";
           name = name_above(name).value_or(".")) {
        if (const auto rank = rank_in(last_name(name))) {
          ranks_[std::string(name_above(name).value_or("."))].insert(*rank);
        }
      }
    }
  }

  /// Returns whether it is a rank.
  bool place(SweepRun& run) const {
    std::string_view name = run.found.name;
    bool is_rank = false;
    if (const std::string_view key = key_of_scalars(run); !key.empty()) {
      run.part = key;
      name = name.size() > key.size() ? name.substr(0, name.size() - key.size() - 1) : ".";
    }
    for (; name != "."; name = name_above(name).value_or(".")) {
      const std::string_view folder = last_name(name);
      const auto is_named = [folder](const std::string& one) { return matches(one, folder); };
      if (is_stage(folder) || std::ranges::any_of(request_.parts.named, is_named)) {
        run.part.insert(0, std::string(folder) + (run.part.empty() ? "" : "/"));
      } else if (is_of_rank(name)) {
        is_rank = true;
      } else {
        break;
      }
    }
    run.whole = name;
    return is_rank;
  }

  [[nodiscard]] bool is_left_out(const std::string& name) const {
    const auto found = runs_.find(name);
    return found != runs_.end() && !found->second->counts;
  }

 private:
  /// torch writes a key of `add_scalars("a/b", ...)` to `a_b_<key>`, and tensorboardX to
  /// `a/b/<key>`, below a run. Each has that one tag.
  [[nodiscard]] std::string_view key_of_scalars(const SweepRun& run) const {
    const std::string_view name = run.found.name;
    if (!run.key.empty() && name.ends_with(run.key)) {
      return name.substr(name.size() - run.key.size());
    }
    std::string flat = run.first_tag + '_';
    std::ranges::replace(flat, '/', '_');
    for (auto above = name_above(name); above && run.scalar_tags == 1 && run.hparams.empty();
         above = name_above(*above)) {
      const std::string_view key = *above == "." ? name : name.substr(above->size() + 1);
      if (runs_.contains(*above) &&
          (key.starts_with(flat) || key.starts_with(run.first_tag + '/'))) {
        return key;
      }
    }
    return {};
  }

  /// Ranks are numbered from 0 with no gap, unlike those of a sweep over a LoRA's rank. Rank 0 may
  /// be the run above them.
  [[nodiscard]] bool is_of_rank(std::string_view name) const {
    if (const auto found = runs_.find(name); found != runs_.end() && found->second->is_process) {
      return true;
    }
    const std::string above(name_above(name).value_or("."));
    if (!rank_in(last_name(name))) {
      return false;
    }
    const std::set<std::uint64_t>& ranks = ranks_.at(above);
    const std::uint64_t first = *ranks.begin();
    return first <= (runs_.contains(above) ? 1U : 0U) &&
           *ranks.rbegin() - first + 1 == ranks.size();
  }

  const SweepRequest& request_;
  std::map<std::string, const SweepRun*, std::less<>> runs_;
  /// By the name of the folder that they lie in.
  std::map<std::string, std::set<std::uint64_t>> ranks_;
};

/// Makes the first of `ranks` stand for them all.
void join_ranks(Sweep& sweep, std::span<const std::size_t> ranks, const SweepRequest& request,
                const ReportHandler& report) {
  SweepRun& run = sweep.runs[ranks.front()];
  Bins shared;
  for (const std::size_t index : ranks.subspan(1)) {
    SweepRun& rank = sweep.runs[index];
    run.curves.merge(rank.curves);
    for (const auto& [tag, curve] : std::exchange(rank.curves, {})) {
      std::ranges::copy(curve.sources, std::back_inserter(run.curves.at(tag).sources));
      shared[tag] = 1;
    }
    run.other_values += rank.other_values;
    run.fellows.push_back(index);
    rank.counts = false;
  }
  run.found.name = run.whole;
  if (!run.part.empty()) {
    run.found.name = run.whole == "." ? run.part : run.whole + '/' + run.part;
  }
  if (!request.scores) {
    return;
  }
  TagMap<CurveSummary> means;
  const auto take = [&](const std::string& tag, const MergedPoint& point) {
    if (!point.idle) {
      means[tag].add(request.last, point.step, PointValues::one(point.runs.mean()));
    }
  };
  merge_curves(sweep, ranks.first(1), shared, take, report);
  for (auto& [tag, summary] : means) {
    summary.finish(request.last);
    run.curves.at(tag).summary = std::move(summary);
  }
}

/// A part with no hyperparameters has those of another.
void share_hparams(Sweep& sweep) {
  std::map<std::string, std::size_t> described;
  for (const SweepRun& run : sweep.runs) {
    if (run.counts && !sweep.hparams_of(run).empty()) {
      described.try_emplace(run.whole, run.described_by);
    }
  }
  for (SweepRun& run : sweep.runs) {
    if (run.counts && sweep.hparams_of(run).empty() && described.contains(run.whole)) {
      run.described_by = described.at(run.whole);
    }
  }
}

}  // namespace

void find_parts(Sweep& sweep, const SweepRequest& request, bool is_filtered,
                const ReportHandler& report) {
  const PartFinder finder(sweep, request);
  std::map<std::pair<std::string, std::string>, std::vector<std::size_t>> places;
  NameSet wholes;
  std::set<std::size_t> paths;
  std::set<std::size_t> ranks;
  for (const std::size_t index : sweep.counted()) {
    SweepRun& run = sweep.runs[index];
    run.whole = run.found.name;
    if (!request.parts.none && finder.place(run)) {
      ranks.insert(index);
    }
    places[{run.whole, run.part}].push_back(index);
    wholes.insert(run.whole);
    paths.insert(run.found.given);
  }
  share_hparams(sweep);
  std::uint64_t joined = 0;
  for (const auto& [place, members] : places) {
    // Whoever picks out the ranks of a job wants to see them side by side.
    const bool are_picked =
        (wholes.size() == 1 && (is_filtered || paths.size() > 1)) ||
        (is_filtered && place.second.empty() && finder.is_left_out(place.first));
    for (const std::size_t index : members) {
      SweepRun& run = sweep.runs[index];
      run.whole = are_picked && ranks.contains(index) ? run.found.name : run.whole;
    }
    if (!are_picked && (members.size() > 1 || ranks.contains(members.front()))) {
      join_ranks(sweep, members, request, report);
      joined += members.size() > 1 ? 1U : 0U;
    }
  }
  if (joined != 0) {
    sweep.notes.push_back("the ranks of " + count_text(joined, "run") +
                          " count as their mean: give --no-parts to keep them apart");
  }
}

void note_doubtful_seeds(Sweep& sweep, std::span<const std::size_t> runs) {
  if (sweep.parts_are_given) {
    return;
  }
  // By a folder's own name, the folders that have one of it.
  std::map<std::string_view, std::set<std::string_view>> holders;
  std::map<std::string_view, std::vector<const SweepRun*>> siblings;
  NameSet wholes;
  for (const std::size_t index : runs) {
    const SweepRun& run = sweep.runs[index];
    wholes.insert(run.whole);
    if (const auto above = name_above(run.whole)) {
      holders[last_name(run.whole)].insert(*above);
      siblings[*above].push_back(&run);
    }
  }
  for (const auto& [above, below] : siblings) {
    const SweepRun& run = *below.front();
    const std::string_view folder = last_name(run.whole);
    const bool has_number = folder.find_first_of("0123456789") != std::string_view::npos;
    const bool shares_hparams = below.size() > 1 && !sweep.hparams_of(run).empty() &&
                                run.described_by == below[1]->described_by;
    if (wholes.contains(above) || shares_hparams ||
        (below.size() > 1 && !has_number && holders.at(folder).size() > 1)) {
      sweep.parts_are_given = true;
      sweep.notes.push_back(
          quote_path(wholes.contains(above) ? above : below[1]->whole) + " and " +
          quote_path(run.whole) + " count as two seeds. If they are parts of one run, name each " +
          "part, as in --part " + quote_path(folder) + ", and otherwise give --no-parts");
      return;
    }
  }
}

}  // namespace ringscribe::detail
