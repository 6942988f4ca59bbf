#include "sweep/copied_runs.hpp"

#include <algorithm>
#include <bit>
#include <deque>
#include <iterator>
#include <map>
#include <optional>
#include <ranges>
#include <system_error>
#include <tuple>

#include "base/utf8.hpp"
#include "layout/run_index.hpp"

namespace ringscribe::detail {
namespace {

/// A segment's name, the bits of its first record's time, and its writer's session if it says so.
using FileKey = std::tuple<std::string, std::uint64_t, std::optional<std::uint64_t>>;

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
        const auto& place = file->head.place;
        keys.emplace_back(name, std::bit_cast<std::uint64_t>(file->head.wall_time),
                          place ? std::optional(place->session()) : std::nullopt);
      }
    }
  }

  /// How much had been written to the last of them. Absent if a disk budget has thinned it since.
  std::optional<std::uint64_t> last_size() {
    auto file = index.open(std::get<std::string>(keys.back()));
    if (!file || file->head.form == Form::preview || file->head.form == Form::no_media) {
      return std::nullopt;
    }
    ByteSource source = std::move(file->scanner).take_source();
    if (!source.compressed()) {
      return source.info().size;
    }
    std::uint64_t size = 0;
    source.for_each_piece([&size](std::string_view piece) { size += piece.size(); });
    return size;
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
  RunSegments* original = nullptr;
  for (const FileKey& key : copy.keys) {
    const auto [first, end] = holders.equal_range(key);
    if (first == end) {
      return {};
    }
    // Without a session, files of two runs can have one name and one time, in whole seconds.
    const bool has_session = std::get<2>(key).has_value();
    for (RunSegments* const other : std::ranges::subrange(first, end) | std::views::values) {
      if (has_session || other->run.origin == copy.run.origin) {
        original = original != nullptr && original->keys == copy.keys ? original : other;
      }
    }
  }
  if (original == nullptr) {
    return {};
  }
  const auto size = original->keys == copy.keys ? original->last_size() : std::nullopt;
  return {&original->run, size && copy.last_size() > size};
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
    points += curve.points();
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
