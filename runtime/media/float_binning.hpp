#pragma once

#include <cstddef>

#include "media/histogram.hpp"

namespace ringscribe::detail {

/// Bins floats on the exponential grid, eight at a time. It fills `out.counts`, which has a place
/// for each bucket, and `out.moments`, but for their count. Returns how many it took, from the
/// front: none on a processor without AVX2.
std::size_t bin_floats_quickly(const char* floats, std::size_t count, Histogram& out);

}  // namespace ringscribe::detail
