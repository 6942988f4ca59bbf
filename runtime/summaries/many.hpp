#pragma once

#include <cstddef>
#include <span>

#include "ringscribe/detail/call.hpp"

namespace ringscribe::detail {

/// The most values of one step that travel in the ring.
inline constexpr std::size_t most_pooled_slots = 256;

/// Records at most that many values of one step, and allocates nothing.
bool record_pool(const Call& call, std::span<const double> values);

}  // namespace ringscribe::detail
