#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "base/utf8.hpp"

namespace ringscribe::detail {

/// Throws `std::invalid_argument` unless `name` can be part of a tag. `what` is what it names.
inline void check_worker_name(const std::string& what, std::string_view name) {
  if (name.size() > 256 || !is_utf8(name)) {
    throw std::invalid_argument("ringscribe: the " + what + " name " + quote(name) +
                                " is not UTF-8 of at most 256 bytes");
  }
}

}  // namespace ringscribe::detail
