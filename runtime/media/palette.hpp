#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "media/pixels.hpp"

namespace ringscribe::detail {

struct Paletted {
  /// At most 256 colors, each as red, green and blue.
  std::vector<std::array<std::uint8_t, 3>> colors;
  /// For each pixel, the index of its color.
  std::vector<std::uint8_t> indexes;
};

/// A picture with at most 256 colors keeps them exactly. Otherwise they are chosen by median cut.
/// Transparent pixels are blended over black.
Paletted to_palette(const Picture& picture);

}  // namespace ringscribe::detail
