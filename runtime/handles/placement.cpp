#include "handles/placement.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

#include "base/escape.hpp"
#include "curve/worker_labels.hpp"
#include "handles/ranks.hpp"
#include "job/job_logs.hpp"
#include "layout/writer_markers.hpp"
#include "os/process.hpp"
#include "ringscribe/ranks.hpp"
#include "route/job_seat.hpp"
#include "upload/ownership.hpp"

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

/// The writer of the parent process, if that has the run.
std::optional<Place> parent_in(FileSystem& files, const Path& run) {
  const int parent = parent_process();
  if (parent == 0 || !files.info(run) || !files.is_locked(run)) {
    return std::nullopt;
  }
  const WriterMarker own = new_writer_marker(nullptr);
  const bool has_it = std::ranges::any_of(files.list(run), [&](const std::string& name) {
    const auto other = WriterMarker::parse(name);
    return other && other->pid == parent && other->host == own.host;
  });
  return has_it ? latest_place_in(files, run) : std::nullopt;
}

}  // namespace

std::optional<Placement> place_writer(FileSystem& files, Path run, const WriterOptions& options) {
  Place place{.sub_run = options.sub_run};
  if (!options.sub_run.empty()) {
    const auto holder =
        files.info(run) && files.is_locked(run) ? latest_place_in(files, run) : std::nullopt;
    place.parent_opened = holder ? holder->opened : 0;
    run /= options.sub_run;
    place.role = Place::Role::named;
    place.number = number_in(options.sub_run, -1);
  }
  const auto rank = options.ranks == Ranks::ignore ? rank_if_sound() : launcher_rank();
  if (rank && options.ranks == Ranks::first_only && rank->rank != 0) {
    return std::nullopt;
  }
  // A child has its parent's variables, and so its rank.
  if (const auto parent = options.sub_run.empty() ? parent_in(files, run) : std::nullopt;
      parent && parent->role == Place::Role::own &&
      (!rank || (parent->rank == rank->rank && parent->world_size == rank->world_size))) {
    return place_child(run, {}, unnamed_child, -1, parent->opened);
  }
  if (!rank || options.ranks == Ranks::first_only ||
      (options.ranks == Ranks::ignore && (rank->world_size == 1 || !options.keep_file_open))) {
    return Placement{{.wanted = std::move(run), .takes_cleared = !options.upload.store}, place};
  }
  place.number = place.rank = rank->rank;
  place.world_size = rank->world_size;
  Path own = rank_directory(files, run, *rank);
  if (options.ranks == Ranks::sub_runs) {
    place.role = Place::Role::rank;
    return Placement{{std::move(own)}, place, std::move(run)};
  }
  // Each machine has a spool of its own, so its lock cannot decide which rank gets the run.
  return Placement{{run, std::move(own), options.upload.store && rank->rank != 0}, place, run};
}

Placement place_child(const Path& run, std::string_view name, std::string_view unnamed,
                      std::int64_t number, double parent_opened) {
  const std::string sub_run =
      name.empty() ? std::string(unnamed) + std::to_string(process_id()) : escape_file_name(name);
  return {{run / sub_run},
          {.role = Place::Role::child,
           .number = name.empty() && number >= 0 ? number
                                                 : number_in(name.empty() ? sub_run : name, number),
           .parent_opened = parent_opened}};
}

Placement place_part(const WriterState& whole, const std::string& name) {
  Place place = whole.place;
  place.part = name;
  // A recording call makes it, and those throw no error of the disk.
  return {.wish = {.wanted = whole.directory->path() / name, .lazily = true},
          .place = place,
          .team = whole.team,
          .whole = &whole};
}

void settle_in(WriterState& writer, FileSystem& files, const Placement& placement) {
  const WriterOptions& options = writer.options;
  if (options.upload.store) {
    admit_spool(files, options.upload, placement.wish.wanted);
  }
  writer.directory = std::make_shared<RunDirectory>(files, placement.wish, options.keep_file_open);
  const Path& path = writer.directory->path();
  Place& place = writer.place = placement.place;
  const bool is_part = !place.part.empty();
  writer.flushes_promptly = options.flush_interval == automatic_flush &&
                            (options.keep_file_open || is_part) && !files.writes_are_costly(path);
  writer.life = placement.life ? placement.life : std::make_shared<Life>();
  writer.earlier = writer.life->stats();
  writer.team = placement.team ? placement.team : std::make_shared<Team>();
  if (is_part) {
    return;  // It is of its run's session.
  }
  writer.run = placement.run;
  place.opened = writer.life->opened;
  place.process =
      std::bit_cast<std::uint64_t>(loaded) ^ (static_cast<std::uint64_t>(process_id()) << 40U);
  if (options.combine) {
    place.joining = *options.combine ? Place::Joining::named : Place::Joining::none;
  }
  if (path != placement.wish.wanted && place.role != Place::Role::child) {
    place.role = place.has_rank() ? Place::Role::rank : Place::Role::displaced;
  }
  place.found_run_free = place.role != Place::Role::rank || options.upload.store;
  if (options.ranks == Ranks::sub_runs && may_take_seat(files, place, options, writer.run)) {
    writer.seat = RunDirectory::claim_if_free(files, writer.run);
    place.found_run_free = writer.seat != nullptr;
  }
  writer.closing_turn.store(place.is_worker() ? 1 : 2, std::memory_order_relaxed);
}

}  // namespace ringscribe::detail
