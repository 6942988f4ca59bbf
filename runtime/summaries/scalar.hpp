#pragma once

#include <cstddef>
#include <span>

#include "ringscribe/array_view.hpp"
#include "ringscribe/detail/call.hpp"

namespace ringscribe::detail {

/// Throws `std::invalid_argument` if one call names more scalars than a writer can have tags.
void check_scalar_count(std::size_t count);

/// Records a value that is the mean of `weight` others, on a series of any options. The weight
/// counts wherever a mean of the tag is taken.
bool record_mean(const Call& call, double value, double weight);

/// Records one event with a scalar for each series. Each number is an array of one element, and may
/// be late. A second number for a single series is its weight.
bool record_late(const Call& call, std::span<Series* const> series,
                 std::span<const ArrayView> numbers);

/// Records a scalar whose plain event is a tensor.
bool record_as_tensor(const Call& call, double value, bool as_double);
/// From this call on, a worker's value of the tag replaces its earlier ones of that step.
void keep_last(const Call& call) noexcept;

}  // namespace ringscribe::detail
