#pragma once

#include <string_view>

#include "event.pb.h"

namespace ringscribe::detail {

/// Parses a caller's serialized Summary. Returns what would keep a loader from reading it, or
/// nothing.
std::string_view parse_raw_summary(std::string_view bytes, wire::Summary& out);

}  // namespace ringscribe::detail
