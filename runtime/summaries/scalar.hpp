#pragma once

#include <span>

#include "ringscribe/array_view.hpp"
#include "ringscribe/detail/call.hpp"

namespace ringscribe::detail {

/// Records a value that is the mean of `weight` others, on a series of any options. The weight
/// counts wherever a mean of the tag is taken.
bool record_mean(const Call& call, double value, double weight);

/// Records one event with a scalar for each series. Each number is an array of one element, and may
/// be late. A second number for a single series is its weight.
bool record_late(const Call& call, std::span<Series* const> series,
                 std::span<const ArrayView> numbers);

}  // namespace ringscribe::detail
