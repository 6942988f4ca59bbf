#pragma once

// Takes apart the payloads of calls with arrays of scalars.

#include <cstdint>

#include "enqueue/payload.hpp"
#include "route/router.hpp"

namespace ringscribe::detail {

/// For a payload whose late arrays have come. Returns how many of its calls have no value left.
std::uint64_t apply_late_mask(const Slot& slot, Payload& payload);
/// For the same, after that.
bool has_non_finite_scalar(const Slot& slot, const Payload& payload) noexcept;

void route_late(Router& router, const Slot& slot, const Payload& payload, double wall_time,
                Origin origin);

/// For `SlotKind::rows`. Returns the last row's step.
std::int64_t route_rows(Router& router, const Slot& slot, const Payload& payload, double wall_time,
                        Origin origin);
/// For `SlotKind::pool_block`.
void route_pool(Router& router, const Slot& slot, const Payload& payload, double wall_time,
                Origin origin);

}  // namespace ringscribe::detail
