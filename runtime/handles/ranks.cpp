#include "ringscribe/ranks.hpp"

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

}  // namespace

std::optional<Rank> launcher_rank() {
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

}  // namespace ringscribe
