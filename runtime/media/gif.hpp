#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "media/pixels.hpp"

namespace ringscribe::detail {

inline constexpr std::size_t max_gif_side = 65'535;

/// A looping animation of `frames` pictures of one size, each with its own palette.
std::string encode_gif(std::size_t frames, double fps,
                       const std::function<Picture(std::size_t)>& frame);

}  // namespace ringscribe::detail
