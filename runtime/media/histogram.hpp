#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "ringscribe/array_view.hpp"
#include "ringscribe/histogram.hpp"

namespace ringscribe::wire {
class Histogram;
}

namespace ringscribe::detail {

/// The sums and extremes of the finite values of an array.
struct Moments {
  double min = std::numeric_limits<double>::infinity();
  double max = -std::numeric_limits<double>::infinity();
  double count = 0;
  double sum = 0;
  double sum_squares = 0;
  std::uint64_t non_finite = 0;
};

/// Counts on a whole grid of buckets, empty ones included.
struct Histogram {
  Moments moments;
  /// Bucket i holds values below `right_edges[i]` and not below the edge before it.
  std::vector<double> right_edges;
  std::vector<double> counts;
  /// Whether adjacent empty buckets are written as one. Most of the exponential grid is empty.
  bool sparse = false;
};

/// `values` must be contiguous.
Moments measure(const ArrayView& values);

/// `values` must be contiguous, and `options` valid.
Histogram bin(const ArrayView& values, const HistogramOptions& options);

/// The same for one that is only written. A few values then get only the buckets that
/// `write_histogram` would keep of the exponential grid.
Histogram bin_to_write(const ArrayView& values, const HistogramOptions& options);

/// `given` must be valid, and its counts contiguous.
Histogram from_counts(const HistogramCounts& given);

/// Pools two histograms that have the same grid, by adding one to the other.
void pool(Histogram& into, const Histogram& other);

/// Leaves out empty buckets at both ends, which TensorBoard's two loaders would show differently.
void write_histogram(const Histogram& histogram, wire::Histogram& out);

}  // namespace ringscribe::detail
