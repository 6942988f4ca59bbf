#pragma once

// Takes apart the payloads of calls with arrays of scalars.

#include <cstdint>

#include "enqueue/payload.hpp"
#include "executor/router.hpp"

namespace ringscribe::detail {

/// For `SlotKind::rows`. Returns the last row's step.
std::int64_t route_rows(Router& router, const Slot& slot, const Payload& payload, double wall_time,
                        Origin origin);
/// For `SlotKind::pool_block`.
void route_pool(Router& router, const Slot& slot, const Payload& payload, double wall_time,
                Origin origin);

}  // namespace ringscribe::detail
