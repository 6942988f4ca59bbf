#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "ringscribe/array_view.hpp"

namespace ringscribe::detail {

struct ClipShape {
  std::size_t frames = 0;
  std::size_t channels = 1;
  bool channels_first = false;
};

/// The samples that a file does not have as they were given.
struct ClipFlaws {
  std::uint64_t non_finite = 0;
  std::uint64_t clipped = 0;
};

/// A 16-bit PCM file of a contiguous array. Clips to the range, and makes NaN silent.
std::string encode_wav(const ArrayView& samples, const ClipShape& shape, std::uint32_t sample_rate,
                       ClipFlaws& flaws);

}  // namespace ringscribe::detail
