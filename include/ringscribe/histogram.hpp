#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ringscribe/array_view.hpp"

namespace ringscribe {

/// How a histogram is binned. With neither member set it has TensorFlow's exponential buckets.
struct HistogramOptions {
  /// A number of equal buckets between the least and the greatest value, up to 1,000,000.
  std::int64_t buckets = 0;
  /// Rising edges, at least two. Buckets are closed on the left, and the last on both sides, as in
  /// NumPy. Values outside the edges get one more bucket at that end.
  std::vector<double> edges = {};
};

/// A histogram that is already binned.
struct HistogramCounts {
  /// The edges must rise, and there must be one more edge than there are counts.
  std::vector<double> edges = {};
  /// A count that is negative or not finite is left out, and counted in `<tag>/non_finite`.
  ArrayView counts = {};
  // Statistics of the values that were counted. Any that you omit are estimated from the buckets.
  // So is one that is not finite, which is counted too.
  std::optional<double> min = {};
  std::optional<double> max = {};
  std::optional<double> sum = {};
  std::optional<double> sum_squares = {};
};

}  // namespace ringscribe
