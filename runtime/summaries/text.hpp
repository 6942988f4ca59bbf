#pragma once

#include <string_view>

#include "ringscribe/detail/call.hpp"

namespace ringscribe::detail {

/// With `as_list`, its tensor has one axis, as torch's has.
bool record_text(const Call& call, std::string_view text, bool as_list);

}  // namespace ringscribe::detail
