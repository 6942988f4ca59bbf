#pragma once

#include "ringscribe/detail/call.hpp"

namespace ringscribe::detail {

/// Records a value that is the mean of `weight` others, on a series of any options. The weight
/// counts wherever a mean of the tag is taken.
bool record_mean(const Call& call, double value, double weight);

}  // namespace ringscribe::detail
