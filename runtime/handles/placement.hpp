#pragma once

// Which directory a new writer gets, and what it is in its job.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>

#include "enqueue/writer_state.hpp"
#include "format/place.hpp"
#include "ringscribe/options.hpp"
#include "storage/run_directory.hpp"

namespace ringscribe::detail {

struct Placement {
  RunDirectory::Wish wish;
  Place place = {};
  /// For a rank, the directory of its job.
  std::filesystem::path run = {};
  /// Set for a writer that goes on in the life of an earlier one, and for a part of a run.
  std::shared_ptr<Life> life = {};
  std::shared_ptr<Team> team = {};
  const WriterState* whole = nullptr;
};

/// Absent for a rank that is to have a disabled writer. Throws `std::invalid_argument` if the
/// options need a rank, and the launcher's variables make no sense.
std::optional<Placement> place_writer(FileSystem& files, std::filesystem::path run,
                                      const WriterOptions& options);

/// For a child that was not given its writer by a fork.
inline constexpr std::string_view unnamed_child = "process-";

/// For a process that got its writer from the one that writes to `run`. With no name, its sub-run
/// is called `unnamed` and the process's id. `number` is negative if it has none.
Placement place_child(const std::filesystem::path& run, std::string_view name,
                      std::string_view unnamed, std::int64_t number, double parent_opened);

/// For a key of `add_scalars` or a trial of `add_hparams`, at the path `name` in the run of
/// `whole`.
Placement place_part(const WriterState& whole, const std::string& name);

/// Claims the directory, and sets all that follows from it in the writer's state.
void settle_in(WriterState& writer, FileSystem& files, const Placement& placement);

}  // namespace ringscribe::detail
