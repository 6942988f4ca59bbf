#include "ringscribe/ranks.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <stdexcept>
#include <string>

#include "base/utf8.hpp"
#include "os/process.hpp"

namespace ringscribe {
namespace {

struct LauncherVariables {
  const char* rank;
  const char* world_size;
};

/// Inner launchers first: torchrun and mpirun are often started by Slurm, and inherit its
/// variables.
constexpr std::array<LauncherVariables, 5> launchers{{
    {"RANK", "WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
    {"SLURM_PROCID", "SLURM_NTASKS"},
}};

/// -1 unless the whole text is a number.
std::int64_t whole_number(std::string_view text) {
  std::int64_t number = -1;
  return std::from_chars(text.begin(), text.end(), number).ptr == text.end() ? number : -1;
}

std::int64_t number_of(const char* variable) {
  return whole_number(detail::environment_variable(variable));
}

std::optional<Rank> rank_from_pairs() {
  for (const LauncherVariables& names : launchers) {
    const std::string rank = detail::environment_variable(names.rank);
    const std::string world_size = detail::environment_variable(names.world_size);
    if (rank.empty() || world_size.empty()) {
      continue;
    }
    const Rank found{whole_number(rank), whole_number(world_size)};
    if (found.rank < 0 || found.rank >= found.world_size) {
      throw std::invalid_argument(std::string("ringscribe: ") + names.rank + '=' +
                                  detail::quote(rank) + " is not a rank below " + names.world_size +
                                  '=' + detail::quote(world_size));
    }
    return found;
  }
  return std::nullopt;
}

/// How many ranks each machine has, which Lightning does not say.
std::int64_t ranks_of_a_node(std::int64_t world_size, std::int64_t node, std::int64_t local) {
  const std::string devices = detail::environment_variable("CUDA_VISIBLE_DEVICES");
  const auto share = [world_size](std::int64_t nodes) {
    return nodes > 0 ? world_size / nodes : 0;
  };
  for (const std::int64_t count :
       {number_of("LOCAL_WORLD_SIZE"), share(number_of("SLURM_JOB_NUM_NODES")),
        share(number_of("SLURM_NNODES")),
        std::int64_t{devices.empty() ? 0 : std::ranges::count(devices, ',') + 1}}) {
    if (count > local && world_size % count == 0 && node < world_size / count) {
      return count;
    }
  }
  return world_size / (node + 1);  // It is right for the last machine.
}

/// Lightning's own launcher gives a machine's number and a rank on that machine, and no `RANK`.
std::optional<Rank> rank_from_lightning() {
  const std::int64_t world_size = number_of("WORLD_SIZE");
  const std::int64_t local = number_of("LOCAL_RANK");
  const std::int64_t node = std::max<std::int64_t>(number_of("NODE_RANK"), 0);
  if (world_size <= 0 || local < 0) {
    return std::nullopt;
  }
  const std::int64_t before =
      node < world_size ? node * ranks_of_a_node(world_size, node, local) : world_size;
  if (local >= world_size - before) {
    throw std::invalid_argument("ringscribe: LOCAL_RANK=" + std::to_string(local) +
                                " on NODE_RANK=" + std::to_string(node) +
                                " is not a rank below WORLD_SIZE=" + std::to_string(world_size));
  }
  return Rank{before + local, world_size};
}

}  // namespace

std::optional<Rank> launcher_rank() {
  const auto paired = rank_from_pairs();
  // Lightning's processes inherit the variables of the batch script that started the first of them.
  if (paired && paired->world_size == number_of("WORLD_SIZE")) {
    return paired;
  }
  const auto of_lightning = rank_from_lightning();
  return of_lightning ? of_lightning : paired;
}

}  // namespace ringscribe
