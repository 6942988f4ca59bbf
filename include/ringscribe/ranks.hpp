#pragma once

#include <cstdint>
#include <optional>

#include "ringscribe/detail/export.hpp"

namespace ringscribe {

/// A process's place in a job.
struct Rank {
  std::int64_t rank = 0;
  std::int64_t world_size = 1;
};

/// This process's place, from the variables of torchrun, Lightning, Open MPI, MPICH or Slurm.
/// Absent under none of them. Throws `std::invalid_argument` if they make no sense.
RINGSCRIBE_API std::optional<Rank> launcher_rank();

}  // namespace ringscribe
