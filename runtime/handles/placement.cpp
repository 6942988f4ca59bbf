#include "handles/placement.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

#include "base/escape.hpp"
#include "order/worker_labels.hpp"
#include "os/process.hpp"
#include "read/run_index.hpp"
#include "ringscribe/ranks.hpp"
#include "upload/spool.hpp"

namespace ringscribe::detail {
namespace {

using Path = std::filesystem::path;

/// When the library was loaded. With the id, it tells a process from all others.
const double loaded = unix_seconds();

/// Padded, so that TensorBoard lists the ranks in order. A rank keeps the directory that it has,
/// even if the job has grown or shrunk by a digit.
Path rank_directory(FileSystem& files, const Path& run, const Rank& rank) {
  const std::string number = std::to_string(rank.rank);
  const auto padded = [&](std::size_t digits) {
    return run / ("rank-" + std::string(digits - number.size(), '0') + number);
  };
  Path usual = padded(std::to_string(rank.world_size - 1).size());
  for (std::size_t digits = number.size(); digits <= 6 && !files.info(usual); ++digits) {
    if (files.info(padded(digits))) {
      return padded(digits);
    }
  }
  return usual;
}

/// Whether the run belongs to another rank from an earlier start of the job.
bool is_another_ranks(FileSystem& files, const Path& run, const Rank& rank) {
  if (!files.info(run)) {
    return false;
  }
  RunIndex index(files, run);
  const std::optional<Place> last = index.latest_head().place;
  return last && last->has_rank() && last->rank != rank.rank &&
         std::ranges::any_of(index.others(),
                             [](const std::string& name) { return name.starts_with("rank-"); });
}

/// For a writer that has not asked about ranks, and so must not fail for them.
std::optional<Rank> rank_if_sound() {
  try {
    return launcher_rank();
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
}

}  // namespace

std::optional<Placement> place_writer(FileSystem& files, Path run, const WriterOptions& options) {
  Place place{.stable = true};
  if (!options.sub_run.empty()) {
    run /= options.sub_run;
    place.role = Place::Role::named;
    place.number = number_in(options.sub_run, -1);
  }
  const auto rank = options.ranks == Ranks::ignore ? rank_if_sound() : launcher_rank();
  if (rank && options.ranks == Ranks::first_only && rank->rank != 0) {
    return std::nullopt;
  }
  if (!rank || options.ranks == Ranks::first_only ||
      (options.ranks == Ranks::ignore && (rank->world_size == 1 || !options.keep_file_open))) {
    return Placement{{std::move(run)}, place};
  }
  place.rank = rank->rank;
  place.world_size = rank->world_size;
  Path own = rank_directory(files, run, *rank);
  if (options.ranks == Ranks::sub_runs) {
    place.role = Place::Role::rank;
    place.number = place.rank;
    return Placement{{std::move(own)}, place};
  }
  place.number = place.role == Place::Role::own ? place.rank : place.number;
  // Each machine has a spool of its own, so its lock cannot decide which rank gets the run.
  const bool goes_back =
      options.upload.store ? rank->rank != 0 : is_another_ranks(files, run, *rank);
  return Placement{{std::move(run), std::move(own), goes_back}, place};
}

Placement place_child(const Path& run, std::string_view name, std::string_view unnamed,
                      std::int64_t number, double parent_opened) {
  const std::string sub_run =
      name.empty() ? std::string(unnamed) + std::to_string(process_id()) : escape_file_name(name);
  return {{run / sub_run},
          {.role = Place::Role::child,
           .stable = !name.empty(),
           .number = name.empty() && number >= 0 ? number
                                                 : number_in(name.empty() ? sub_run : name, number),
           .parent_opened = parent_opened}};
}

void settle_in(WriterState& writer, FileSystem& files, const Placement& placement) {
  const WriterOptions& options = writer.options;
  if (options.upload.store) {
    check_fit_for_spool(files, placement.wish.wanted);
  }
  writer.directory = std::make_shared<RunDirectory>(files, placement.wish, options.keep_file_open);
  const Path& path = writer.directory->path();
  writer.flushes_promptly = options.flush_interval == automatic_flush && options.keep_file_open &&
                            !files.writes_are_costly(path);
  Place& place = writer.place = placement.place;
  if (path != placement.wish.wanted) {
    place.role = Place::Role::displaced;
    place.stable = path == placement.wish.instead;
    place.number = place.has_rank() ? place.rank : number_in(path.filename().native(), -1);
  }
  if (options.combine || place.is_worker() || place.has_rank()) {
    place.opened = writer.opened;
    place.process =
        std::bit_cast<std::uint64_t>(loaded) ^ (static_cast<std::uint64_t>(process_id()) << 40U);
    place.locked = options.keep_file_open;
    place.flush_interval = writer.flush_period();
  }
  if (options.upload.store) {
    return;  // The workers' files leave their spools, and may be on other machines.
  }
  if (options.combine && place.role == Place::Role::own) {
    writer.job_directory = path;
  } else if (options.combine && place.role == Place::Role::rank && place.rank == 0) {
    writer.job_directory = path.parent_path();
  }
  writer.combines.store(!writer.job_directory.empty(), std::memory_order_relaxed);
}

}  // namespace ringscribe::detail
