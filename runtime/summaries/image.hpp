#pragma once

#include <cstdint>

#include "media/pixels.hpp"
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

/// The picture that `record_image` would encode, drawn on the calling thread so that the caller can
/// draw on it. An empty batch gives a picture of height 0. It counts the values that it replaces.
Picture draw_image(const Call& call, const ArrayView& pixels, const ImageOptions& options,
                   std::uint64_t& non_finite);

}  // namespace ringscribe::detail
