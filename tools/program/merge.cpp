#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "base/utf8.hpp"
#include "os/process.hpp"
#include "program/selection.hpp"
#include "ringscribe/writer.hpp"
#include "sweep/curve_merger.hpp"
#include "sweep/groups.hpp"
#include "sweep/parts.hpp"

namespace ringscribe::program {
namespace {

using Reduction = Arguments::Reduction;

std::optional<double> reduced(const detail::RunStatistics& runs, Reduction reduction) {
  switch (reduction) {
    case Reduction::mean:
      return runs.mean();
    case Reduction::sum:
      return runs.sum();
    case Reduction::min:
      return runs.min();
    case Reduction::max:
      return runs.max();
    case Reduction::std:
      break;
  }
  return runs.deviation();
}

/// Ends the names of a merged run's files.
constexpr std::string_view merged_suffix = ".merged";

WriterOptions options_of_merged() {
  WriterOptions options;
  options.file_suffix = merged_suffix;
  options.on_error = [](const Status&) {};
  return options;
}

/// An earlier result that lies among the seeds is none of them.
void leave_out_merged(detail::Sweep& sweep) {
  detail::FileSystem files;
  std::vector<std::size_t> merged = sweep.counted();
  const std::size_t all = merged.size();
  std::erase_if(merged, [&](std::size_t run) {
    return std::ranges::none_of(
        files.list(sweep.runs[run].found.directory),
        [](const std::string& name) { return name.ends_with(merged_suffix); });
  });
  if (merged.empty() || merged.size() == all) {
    return;
  }
  for (const std::size_t run : merged) {
    sweep.runs[run].counts = false;
  }
  sweep.notes.push_back("left out " + count_text(merged.size(), "run") + " that merge wrote" +
                        (merged.size() == 1 ? ": " : ", such as ") +
                        detail::quote_path(sweep.runs[merged.front()].found.name));
}

/// Writes one part of the merged run, and counts what the user must be told.
class MergedRun {
 public:
  MergedRun(const Arguments& arguments, const detail::Sweep& sweep, const std::string& part,
            std::span<const std::size_t> runs)
      : arguments_(arguments),
        part_(part),
        writer_(part.empty() ? arguments.output : arguments.output / part, options_of_merged()) {
    for (const std::size_t index : runs) {
      const detail::SweepRun& run = sweep.runs[index];
      (run.curves.empty() ? empty_runs_ : runs_) += 1;
      other_values_ += run.other_values;
      for (const auto& [tag, curve] : run.curves) {
        stems_.try_emplace(tag, tag);
      }
    }
    for (auto& [tag, stem] : stems_) {
      while (stems_.contains(stem + "/std") || stems_.contains(stem + "/count") ||
             (stem != tag && stems_.contains(stem))) {
        stem += "/runs";
      }
    }
  }

  void write(const std::string& tag, const detail::MergedPoint& point) {
    const Step step = Step(point.step).at(point.wall_time);
    const std::optional<double> value = reduced(point.runs, arguments_.reduction);
    if (value) {
      writer_.scalar(tag, *value, step);
      ++written_;
      partial_ += point.runs.count() != runs_ ? 1U : 0U;
    }
    const std::optional<double> deviation = point.runs.deviation();
    without_spread_ += !value || (arguments_.bin && !deviation) ? 1U : 0U;
    if (arguments_.bin) {
      const std::string& stem = stems_.at(tag);
      if (deviation) {
        writer_.scalar(stem + "/std", *deviation, step);
      }
      writer_.scalar(stem + "/count", static_cast<double>(point.runs.count()), step);
    }
  }

  /// `shared` is what `merge_curves` returned.
  void finish(std::uint64_t shared) const {
    if (const Status status = writer_.close(); !status.ok()) {
      throw std::runtime_error(status.message());
    }
    print("merged " + (part_.empty() ? "" : detail::quote_path(part_) + " of ") +
          count_text(runs_, "run") + " into " + count_text(written_, "point") + " of " +
          count_text(stems_.size(), "tag") +
          (arguments_.bin ? ", each with /std and /count beside it\n" : "\n"));
    const auto tell = [](std::uint64_t count, const char* before, const char* noun,
                         const std::string& after) {
      if (count != 0) {
        complain(before + count_text(count, noun) + after);
      }
    };
    tell(partial_, "", "point", " came from only the runs that had the tag and the step");
    tell(arguments_.bin ? 0 : shared, "", "value",
         " had the step of an earlier one in the same run, and the mean of such values was merged");
    tell(without_spread_, "left out the spread of ", "point",
         ", for which only one run had values");
    tell(empty_runs_, "left out ", "run", " with no scalars to merge");
    tell(other_values_, "left out ", "value", " of other kinds than scalars");
    const auto moved = [](const auto& one) { return one.first != one.second; };
    tell(arguments_.bin ? static_cast<std::uint64_t>(std::ranges::count_if(stems_, moved)) : 0, "",
         "tag", " had a /std or /count already, so those over runs are /runs/std and /runs/count");
  }

 private:
  const Arguments& arguments_;
  std::string part_;
  Writer writer_;
  /// For each tag, what goes before `/std` and `/count`.
  detail::TagMap<std::string> stems_;
  std::size_t runs_ = 0;
  std::size_t empty_runs_ = 0;
  std::uint64_t other_values_ = 0;
  std::uint64_t written_ = 0;
  std::uint64_t partial_ = 0;
  std::uint64_t without_spread_ = 0;
};

detail::Bins bins_for(const Arguments& arguments, const detail::Sweep& sweep,
                      std::span<const std::size_t> runs) {
  std::map<std::string, std::vector<std::size_t>> by_tag;
  for (const std::size_t run : runs) {
    for (const auto& [tag, curve] : sweep.runs[run].curves) {
      by_tag[tag].push_back(run);
    }
  }
  detail::Bins bins;
  std::map<std::int64_t, std::vector<std::string>> chosen;
  for (const auto& [tag, its_runs] : by_tag) {
    const std::int64_t bin = bins[tag] = arguments.bin.value_or(usual_bin(sweep, tag, its_runs));
    if (bin != 1 && !arguments.bin) {
      chosen[bin].push_back(tag);
    }
  }
  for (const auto& [bin, tags] : chosen) {
    complain("the runs' steps of " + detail::quote(tags.front()) +
             (tags.size() > 1 ? " and " + count_text(tags.size() - 1, "more tag") : "") +
             " do not line up, so each point is a bin of " + std::to_string(bin) +
             " steps: choose another with --bin");
  }
  return bins;
}

}  // namespace

bool merge(const Arguments& arguments) {
  Selection selection(arguments);
  require_unused(arguments.output);
  detail::allow_all_descriptors();  // Runs that share a tag are open at the same time.
  Progress progress("merging");
  const detail::ReportHandler report = selection.reporter(progress);
  detail::Sweep sweep = detail::read_sweep(
      selection.events,
      {.selects = std::ref(selection.tags), .parts = {arguments.parts, arguments.no_parts}},
      report);
  leave_out_merged(sweep);
  detail::require_curves(sweep, selection.runs, selection.tags);
  std::map<std::string, std::vector<std::size_t>> parts;
  detail::NameSet wholes;
  for (const std::size_t run : sweep.counted()) {
    if (!sweep.runs[run].curves.empty()) {
      wholes.insert(sweep.runs[run].whole);
    }
  }
  for (const std::size_t index : sweep.counted()) {
    // A run whose scalars are all in its parts is not empty.
    if (const detail::SweepRun& run = sweep.runs[index];
        !run.curves.empty() || !wholes.contains(run.whole)) {
      parts[run.part].push_back(index);
    }
  }
  for (const auto& [measure, runs] : runs_by_measure(sweep)) {
    note_doubtful_seeds(sweep, runs);
  }
  for (const auto& [part, runs] : parts) {
    if (const auto setting = differing_setting(sweep, runs)) {
      sweep.add_note("the runs differ in " + detail::quote(*setting) +
                     ", so they may be no seeds: choose those of one setting with --run");
    }
  }
  std::ranges::for_each(sweep.notes, complain);
  for (const auto& [part, runs] : parts) {
    MergedRun merged(arguments, sweep, part, runs);
    merged.finish(detail::merge_curves(sweep, runs, bins_for(arguments, sweep, runs),
                                       std::bind_front(&MergedRun::write, &merged), report));
  }
  return selection.notices.sound();
}

}  // namespace ringscribe::program
