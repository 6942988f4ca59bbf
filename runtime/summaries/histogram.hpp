#pragma once

#include <cstdint>
#include <string_view>

#include "ringscribe/histogram.hpp"

namespace ringscribe::detail {

inline constexpr std::int64_t max_buckets = 1'000'000;

/// Throws unless the options are valid, and, for a reduced series, give all threads one grid.
void check_histogram_options(std::string_view tag, const HistogramOptions& options, bool reduced);

}  // namespace ringscribe::detail
