#pragma once

// The folders of one run are no seeds. A part, such as Keras's `validation` or a key of
// `add_scalars`, is only ever set beside the like part of other runs. Ranks count as their mean.

#include <cstddef>
#include <span>

#include "sweep/sweep.hpp"

namespace ringscribe::detail {

/// Sets each run's `whole` and `part`, and makes one run of the ranks of each. `is_filtered` says
/// that the user has chosen among the runs.
void find_parts(Sweep& sweep, const SweepRequest& request, bool is_filtered,
                const ReportHandler& report);

/// Adds a note, once, if two of the runs that are to count as seeds may be parts of one.
void note_doubtful_seeds(Sweep& sweep, std::span<const std::size_t> runs);

}  // namespace ringscribe::detail
