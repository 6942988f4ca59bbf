#pragma once

#include <cstdint>

#include "encode/pixels.hpp"
#include "ringscribe/detail/call.hpp"
#include "ringscribe/media.hpp"

namespace ringscribe::detail {

/// The axes that come before those of one image.
enum class Leading : std::uint8_t { optional_batch, batch, time };

/// Throws unless the array's dtype is one of pixels.
void check_pixel_type(const Call& call, const ArrayView& pixels);

/// Checks an array of pixels, and says what its axes mean.
PixelShape check_pixels(const Call& call, const ArrayView& pixels, Channels channels,
                        Leading leading);

}  // namespace ringscribe::detail
