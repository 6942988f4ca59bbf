#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "encode/pixels.hpp"

namespace ringscribe::detail {

struct Paletted {
  /// At most 256, as red, green and blue.
  std::vector<std::array<std::uint8_t, 3>> colors;
  /// One for each pixel.
  std::vector<std::uint8_t> indexes;
};

/// Exact for a picture of at most 256 colors, and by median cut for others. Alpha is over black.
Paletted to_palette(const Picture& picture);

}  // namespace ringscribe::detail
