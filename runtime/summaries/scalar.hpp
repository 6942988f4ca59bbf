#pragma once

#include "ringscribe/detail/call.hpp"

namespace ringscribe::detail {

/// Says that a NaN or an infinity has just been pushed. It may be the last that the job records, so
/// the series' first in a while has the writer's scalars flushed.
void note_non_finite(WriterHead& writer, SeriesHead& series) noexcept;

/// Records a value that is the mean of `weight` others, on a series of any options. The weight
/// counts wherever a mean of the tag is taken.
bool record_mean(const Call& call, double value, double weight);

}  // namespace ringscribe::detail
