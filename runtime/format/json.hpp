#pragma once

#include <string_view>

namespace ringscribe::detail {

/// Valid JSON is valid UTF-8 too.
bool is_json(std::string_view text);

}  // namespace ringscribe::detail
