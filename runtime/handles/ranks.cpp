#include "ringscribe/ranks.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <span>
#include <stdexcept>
#include <string>

#include "base/utf8.hpp"
#include "handles/ranks.hpp"
#include "os/process.hpp"

namespace ringscribe {
namespace {

struct LauncherVariables {
  const char* rank;
  const char* world_size;
};

/// Inner launchers first: torchrun and mpirun are often started by Slurm, and inherit its
/// variables. Only `srun` sets the last, so a batch script is no job.
constexpr std::array<LauncherVariables, 4> launchers{{
    {"RANK", "WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
}};

// These order nothing. A rank has 32 bits, and its world size the upper 32.
constinit std::atomic<std::uint64_t> rank_of_framework{0};
constinit std::atomic<int> parent_of_spawned{0};
const int pid_at_load = detail::process_id();

/// -1 unless the whole text is a number.
std::int64_t whole_number(std::string_view text) {
  std::int64_t number = -1;
  return std::from_chars(text.begin(), text.end(), number).ptr == text.end() ? number : -1;
}

std::int64_t number_of(const char* variable) {
  return whole_number(detail::environment_variable(variable));
}

std::optional<Rank> rank_from(const LauncherVariables& names) {
  const std::string rank = detail::environment_variable(names.rank);
  const std::string world_size = detail::environment_variable(names.world_size);
  if (rank.empty() || world_size.empty()) {
    return std::nullopt;
  }
  const Rank found{whole_number(rank), whole_number(world_size)};
  if (found.rank < 0 || found.rank >= found.world_size) {
    throw std::invalid_argument(std::string("ringscribe: ") + names.rank + '=' +
                                detail::quote(rank) + " is not a rank below " + names.world_size +
                                '=' + detail::quote(world_size));
  }
  return found;
}

/// Lightning's own launcher gives a machine's number and a rank on that machine, and no `RANK`.
Rank rank_from_lightning(std::int64_t local, std::int64_t world_size) {
  const std::int64_t node = std::max<std::int64_t>(number_of("NODE_RANK"), 0);
  const std::int64_t each = number_of("LOCAL_WORLD_SIZE");
  if (node != 0 && each <= 0) {
    throw std::invalid_argument(
        "ringscribe: the rank of LOCAL_RANK on NODE_RANK=" + std::to_string(node) +
        " is not known: initialize torch.distributed first, or set LOCAL_WORLD_SIZE");
  }
  const bool fits = node == 0 || node <= world_size / each;
  const std::int64_t before = fits ? node * each : world_size;
  if (local >= world_size - before) {
    throw std::invalid_argument("ringscribe: LOCAL_RANK=" + std::to_string(local) +
                                " on NODE_RANK=" + std::to_string(node) +
                                " is not a rank below WORLD_SIZE=" + std::to_string(world_size));
  }
  return {before + local, world_size};
}

}  // namespace

std::optional<Rank> launcher_rank() {
  if (const std::uint64_t both = rank_of_framework.load(std::memory_order_relaxed); both != 0) {
    return Rank{static_cast<std::uint32_t>(both), static_cast<std::int64_t>(both >> 32U)};
  }
  const std::int64_t local = number_of("LOCAL_RANK");
  const std::int64_t world_size = number_of("WORLD_SIZE");
  std::optional<Rank> found = rank_from(launchers[0]);
  // torchrun sets both. A pod's own RANK is its machine's number, which all its processes inherit.
  const std::int64_t each = number_of("LOCAL_WORLD_SIZE");
  const bool of_pod =
      found && local >= 0 &&
      (found->rank < local || (found->rank == number_of("NODE_RANK") && found->rank != 0 &&
                               each != 1 && detail::environment_variable("GROUP_RANK").empty()));
  if (found && local >= 0 && !of_pod) {
    return found;
  }
  // Otherwise the innermost launcher is the one with the most ranks.
  found = of_pod ? std::nullopt : found;
  for (const LauncherVariables& names : std::span(launchers).subspan(1)) {
    const auto other =
        !found || number_of(names.world_size) > found->world_size ? rank_from(names) : std::nullopt;
    found = other && (!found || &names != &launchers.back()) ? other : found;
  }
  // Lightning's processes inherit the variables of whatever started the first of them.
  if (local >= 0 && world_size > 0 && (!found || found->world_size != world_size)) {
    return rank_from_lightning(local, world_size);
  }
  return found;
}

void detail::set_process_facts(const std::optional<Rank>& rank, int parent) noexcept {
  rank_of_framework.store(rank ? (static_cast<std::uint64_t>(rank->world_size) << 32U) |
                                     static_cast<std::uint32_t>(rank->rank)
                               : 0,
                          std::memory_order_relaxed);
  parent_of_spawned.store(parent, std::memory_order_relaxed);
}

std::optional<Rank> detail::rank_if_sound() {
  try {
    return launcher_rank();
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
}

bool detail::started_as_worker() noexcept {
  return parent_of_spawned.load(std::memory_order_relaxed) != 0;
}

int detail::parent_process() noexcept {
  return process_id() != pid_at_load ? ::getppid()
                                     : parent_of_spawned.load(std::memory_order_relaxed);
}

}  // namespace ringscribe
