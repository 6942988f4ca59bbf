#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <mutex>
#include <span>
#include <vector>

#include "curve/cell.hpp"
#include "ringscribe/detail/buckets.hpp"

namespace ringscribe::detail {

/// A distribution's values as they are gathered, with a sum that is wider than a double.
struct Gathered {
  void add(const Gathered& other) {
    totals.add(other.totals);
    sum += other.sum;
  }

  void add(double value, std::uint64_t count) {
    totals.buckets.add_cell(Quantiles::cell_of(value), count);
    totals.count += count;
    totals.min = std::min(totals.min, value);
    totals.max = std::max(totals.max, value);
    sum += static_cast<long double>(value) * static_cast<long double>(count);
  }

  detail::Cell totals;
  long double sum = 0;
};

/// One thread's counts of one interval. They take 8 KiB, and 1 KiB for each octave.
class Buckets : public BucketsHead {
 public:
  /// What adding may need.
  struct Help {
    /// Is held while the cells move.
    std::mutex& growth;
    /// Takes a value and its count, for which prepared buckets have no room.
    const std::function<void(double, std::uint64_t)>& take_stray;
  };

  void expect_every(double interval) noexcept;
  /// Makes room for more octaves than any measurement has. It never allocates again.
  void prepare();
  void add_any(double value, std::uint64_t count, const Help& help);
  void add_all(std::span<const double> values, const Help& help);
  /// Leaves the buckets empty. They keep their octaves.
  void move_to(Gathered& gathered);

 private:
  /// Returns false if there is no room for it.
  bool need_octave(std::uint16_t top, const Help& help);
  /// For values of one cell, from `least` to `most` and evenly spaced.
  void put(double least, double most, std::uint64_t count, const Help& help);
  void add_omitted(double value, std::uint64_t count, const Help& help);
  /// Counts none, and returns false, if it has no room for all.
  bool count_keys(std::span<const std::uint32_t> keys, double least, double greatest,
                  const Help& help);

  /// The first octave is unused, so that a place of 0 can mean none.
  std::vector<Cell> storage_;
  /// The sign and exponent of each of the others.
  std::vector<std::uint16_t> tops_;
  bool is_prepared_ = false;
  double expected_interval_ = 0;
  /// Of the values that `BucketsHead::add` did not count.
  double greatest_ = std::numeric_limits<double>::lowest();
  /// The values of arrays are not in the sums of their cells.
  long double sum_of_arrays_ = 0;
  std::uint64_t non_finite_ = 0;
  std::uint64_t omitted_ = 0;
};

}  // namespace ringscribe::detail
