#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace ringscribe::detail {

struct ImageSize {
  std::int32_t height = 0;
  std::int32_t width = 0;
};

/// The size that a PNG, JPEG, GIF or BMP file declares. Absent for any other bytes.
std::optional<ImageSize> read_image_size(std::string_view file);

}  // namespace ringscribe::detail
