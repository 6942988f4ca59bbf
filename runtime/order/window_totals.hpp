#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "order/quantiles.hpp"

namespace ringscribe::detail {

/// What is known of the values of a window, or of many values of one step.
struct WindowTotals {
  void add(double value, bool percentiles) {
    ++count;
    sum += value;
    // A NaN shows in the mean, and leaves the others to show the rest.
    if (!std::isnan(value)) {
      min = std::min(min, value);
      max = std::max(max, value);
      if (percentiles) {
        quantiles.add(value);
      }
    }
  }

  void add(const WindowTotals& other) {
    count += other.count;
    sum += other.sum;
    min = std::min(min, other.min);
    max = std::max(max, other.max);
    other.quantiles.for_each_cell(
        [this](std::uint32_t cell, std::uint64_t values) { quantiles.add_cell(cell, values); });
    began = std::min(began, other.began);
    timed_count += other.timed_count;
    non_finite += other.non_finite;
  }

  /// The value, moved to within the extremes. NaN if all values were.
  [[nodiscard]] double within(double value) const noexcept {
    return min <= max ? std::clamp(value, min, max) : sum;
  }

  std::uint64_t count = 0;
  double sum = 0;
  double min = std::numeric_limits<double>::infinity();
  double max = -std::numeric_limits<double>::infinity();
  Quantiles quantiles = {};

  // These are a distribution's. Its rate is `timed_count` over the time from `began` to its event.
  double began = std::numeric_limits<double>::infinity();
  double timed_count = 0;
  /// Values that were left out.
  std::uint64_t non_finite = 0;
};

/// The step of two parts of a window together. One with no values has no say, since its worker may
/// have stalled long ago.
inline std::int64_t first_step(std::int64_t one, const WindowTotals& of_one, std::int64_t other,
                               const WindowTotals& of_other) noexcept {
  if ((of_one.count == 0) != (of_other.count == 0)) {
    return of_one.count != 0 ? one : other;
  }
  return std::min(one, other);
}

}  // namespace ringscribe::detail
