#include "media/image_header.hpp"

#include <cstdlib>
#include <limits>

#include "base/bytes.hpp"

namespace ringscribe::detail {
namespace {

std::int64_t big_endian(std::string_view file, std::size_t at, std::size_t size) {
  std::int64_t number = 0;
  for (const char byte : file.substr(at, size)) {
    number = (number * 256) + static_cast<std::uint8_t>(byte);
  }
  return number;
}

std::optional<ImageSize> plausible(std::int64_t height, std::int64_t width) {
  constexpr std::int64_t most = std::numeric_limits<std::int32_t>::max();
  if (height <= 0 || width <= 0 || height > most || width > most) {
    return std::nullopt;
  }
  return ImageSize{static_cast<std::int32_t>(height), static_cast<std::int32_t>(width)};
}

/// Skips JPEG segments up to the start-of-frame marker, which holds the size. Those markers are C0
/// to CF, except for three in that range that mean something else.
std::optional<ImageSize> read_jpeg_size(std::string_view file) {
  for (std::size_t at = 2; at + 9 <= file.size() && file[at] == '\xFF';) {
    const std::int64_t marker = big_endian(file, at + 1, 1);
    if (marker / 16 == 0xC && marker != 0xC4 && marker != 0xC8 && marker != 0xCC) {
      return plausible(big_endian(file, at + 5, 2), big_endian(file, at + 7, 2));
    }
    at += marker == 0xFF ? 1 : 2 + static_cast<std::size_t>(big_endian(file, at + 2, 2));
  }
  return std::nullopt;
}

}  // namespace

std::optional<ImageSize> read_image_size(std::string_view file) {
  if (file.size() < 26) {
    return std::nullopt;
  }
  if (file.starts_with("\x89PNG\r\n\x1A\n")) {
    return plausible(big_endian(file, 20, 4), big_endian(file, 16, 4));
  }
  if (file.starts_with("GIF87a") || file.starts_with("GIF89a")) {
    return plausible(load<std::uint16_t>(&file[8]), load<std::uint16_t>(&file[6]));
  }
  if (file.starts_with("BM")) {
    // The height is negative when the rows run from the top.
    return plausible(std::abs(std::int64_t{load<std::int32_t>(&file[22])}),
                     load<std::int32_t>(&file[18]));
  }
  return file.starts_with("\xFF\xD8") ? read_jpeg_size(file) : std::nullopt;
}

}  // namespace ringscribe::detail
