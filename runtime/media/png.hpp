#pragma once

#include <string>

#include "media/pixels.hpp"

namespace ringscribe::detail {

/// libpng's own limit.
inline constexpr std::size_t max_png_side = 1'000'000;

std::string encode_png(const Picture& picture);

}  // namespace ringscribe::detail
