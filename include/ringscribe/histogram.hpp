#pragma once

#include <cstdint>
#include <vector>

namespace ringscribe {

/// How a histogram is binned. With neither member set it has TensorFlow's exponential buckets.
struct HistogramOptions {
  /// A number of equal buckets between the least and the greatest value, up to 1,000,000.
  std::int64_t buckets = 0;
  /// Rising edges, at least two. Buckets are closed on the left, and the last on both sides, as in
  /// NumPy. Values outside the edges get one more bucket at that end.
  std::vector<double> edges = {};
};

}  // namespace ringscribe
