#pragma once

// The arguments of images, video and audio.

#include <cstddef>
#include <cstdint>
#include <ranges>
#include <string_view>
#include <type_traits>

#include "ringscribe/detail/export.hpp"

namespace ringscribe {

/// Bytes that are already encoded: a string, or a span or vector of one-byte elements. It does not
/// own them.
class Bytes {
 public:
  Bytes() = default;
  Bytes(const void* data, std::size_t size) noexcept
      : view_(static_cast<const char*>(data), size) {}

  /// A `char` array is refused, because a final NUL could be either data or the end of a literal.
  template <std::ranges::contiguous_range R>
    requires(sizeof(std::ranges::range_value_t<R>) == 1 &&
             !std::is_convertible_v<const R&, const char*>)
  Bytes(const R& bytes) noexcept
      : view_(reinterpret_cast<const char*>(std::ranges::data(bytes)), std::ranges::size(bytes)) {}

  [[nodiscard]] std::string_view view() const noexcept { return view_; }

 private:
  std::string_view view_;
};

/// Says which axis of an array holds the channels. If the array has an extra axis before the ones
/// listed here, that axis is the batch.
enum class Channels : std::uint8_t {
  automatic,  ///< The last if its size could be a channel count, or else the first.
  last,       ///< Height, width, channels; or time, channels.
  first,      ///< Channels, height, width; or channels, time.
  none,       ///< Height, width; or time.
};

/// Pixels are uint8, bool, or floating point from 0 to 1, with 1, 3 or 4 channels.
struct ImageOptions {
  Channels channels = Channels::automatic;
  /// Scales the values so that the least finite one is black and the greatest is white.
  bool normalize = false;
  /// The number of images in each row, when a batch is laid out as a grid.
  std::int64_t columns = 8;
  /// The number of black pixels between the images of a grid.
  std::int64_t padding = 0;
};

struct VideoOptions {
  /// Frames a second. A GIF times its frames in hundredths of a second, and browsers play no more
  /// than 50 frames a second.
  double fps = 10;
  ImageOptions frames = {};
};

/// Samples are int16, or floating point from -1 to 1, with 1 or 2 channels.
struct AudioOptions {
  std::int64_t sample_rate = 44'100;
  Channels channels = Channels::automatic;
};

}  // namespace ringscribe
