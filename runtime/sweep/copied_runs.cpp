#include "sweep/copied_runs.hpp"

#include <algorithm>
#include <bit>
#include <deque>
#include <iterator>
#include <map>
#include <ranges>
#include <system_error>

#include "base/utf8.hpp"
#include "layout/part_files.hpp"
#include "layout/run_index.hpp"

namespace ringscribe::detail {
namespace {

/// A segment's name, and the bits of its first event's time.
using FileKey = std::pair<std::string, std::uint64_t>;

bool is_under_latest(const SweepRun* run) {
  return std::ranges::any_of(std::filesystem::path(run->found.name), is_named_latest);
}

std::vector<SweepRun*> runs_with_curves(Sweep& sweep) {
  std::vector<SweepRun*> runs;
  for (SweepRun& run : sweep.runs) {
    if (run.counts && !run.curves.empty()) {
      runs.push_back(&run);
    }
  }
  return runs;
}

/// A run's segments, whether they are plain or archived by now.
struct RunSegments {
  RunSegments(FileSystem& files, SweepRun& of)
      : run(of), index(files, of.found.directory, of.found.only) {
    index.refresh();
    const auto names = index.segments() | std::views::keys;
    // Opening may refresh the index.
    for (const std::string& name : std::vector<std::string>(names.begin(), names.end())) {
      if (const auto file = index.open(name); file && file->head.form != Form::unknown) {
        keys.emplace_back(name, std::bit_cast<std::uint64_t>(file->head.wall_time));
      }
    }
  }

  SweepRun& run;
  RunIndex index;
  std::vector<FileKey> keys;
};

using SegmentHolders = std::multimap<FileKey, RunSegments*>;

struct CopiedFrom {
  SweepRun* original = nullptr;
  /// Whether the copy has the same files as that run, and more in them.
  bool is_newer = false;
};

/// Gives no original unless other runs have all the segments of `copy`. A folder that was fetched
/// again after its link had moved has those of several.
CopiedFrom find_original(RunSegments& copy, const SegmentHolders& holders) {
  CopiedFrom from;
  for (const FileKey& key : copy.keys) {
    bool found = false;
    for (auto [at, end] = holders.equal_range(key); at != end; ++at) {
      RunSegments& other = *at->second;
      auto theirs = other.index.open(key.first);
      auto ours = copy.index.open(key.first);
      const Likeness likeness =
          theirs && ours ? likeness_of(*std::move(theirs), *std::move(ours)) : Likeness::none;
      if (likeness != Likeness::none && (!found || other.keys == copy.keys)) {
        found = true;
        from = {&other.run, likeness == Likeness::second_has_more && other.keys == copy.keys};
      }
    }
    if (!found) {
      return {};
    }
  }
  return from;
}

void leave_out_copy(Sweep& sweep, SweepRun& copy, const CopiedFrom& from) {
  if (from.is_newer) {
    std::swap(copy.curves, from.original->curves);
    if (sweep.hparams_of(*from.original).empty()) {
      from.original->described_by = copy.described_by;
    }
  }
  std::uint64_t points = 0;
  for (const auto& [tag, curve] : copy.curves) {
    points += curve.points;
  }
  copy.counts = false;
  sweep.notes.push_back("left out " + count_text(points, "point") + " of " +
                        quote_path(copy.found.name) + ", which is a copy of " +
                        quote_path(from.original->found.name) +
                        (from.is_newer ? ". Its newer points count for that run" : ""));
}

void leave_out_latest(FileSystem& files, Sweep& sweep) {
  std::vector<SweepRun*> latest;
  std::vector<SweepRun*> others;
  std::ranges::partition_copy(runs_with_curves(sweep), std::back_inserter(latest),
                              std::back_inserter(others), is_under_latest);
  if (latest.empty() || others.empty()) {
    return;
  }
  std::deque<RunSegments> originals;
  SegmentHolders holders;
  for (SweepRun* const run : others) {
    for (const FileKey& key : originals.emplace_back(files, *run).keys) {
      holders.emplace(key, &originals.back());
    }
  }
  for (SweepRun* const run : latest) {
    RunSegments copy(files, *run);
    if (const CopiedFrom from = find_original(copy, holders); from.original != nullptr) {
      leave_out_copy(sweep, *run, from);
    }
  }
}

void note_shared_origins(Sweep& sweep) {
  std::map<RunOrigin, const SweepRun*> firsts;
  std::uint64_t count = 0;
  std::string example;
  for (const SweepRun* const run : runs_with_curves(sweep)) {
    if (!run->origin) {
      continue;
    }
    if (const auto [first, is_new] = firsts.emplace(*run->origin, run); !is_new && count++ == 0) {
      example = quote_path(first->second->found.name) + " and " + quote_path(run->found.name);
    }
  }
  if (count != 0) {
    sweep.notes.push_back("counted " + count_text(count, "run") +
                          " that may have been copied from another: " + example +
                          " begin with the same events. To leave a run out, select the others by "
                          "name");
  }
}

}  // namespace

void leave_out_copied_runs(FileSystem& files, Sweep& sweep) {
  try {
    leave_out_latest(files, sweep);
  } catch (const std::system_error& error) {
    sweep.notes.push_back(std::string("cannot tell which runs are copies: ") + error.what());
  }
  note_shared_origins(sweep);
}

}  // namespace ringscribe::detail
