#pragma once

#include <cstdint>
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

  detail::Cell totals;
  long double sum = 0;
};

/// One thread's counts of one interval. They take 8 KiB, and 1 KiB for each octave.
class Buckets : public BucketsHead {
 public:
  /// `growth` is held while the cells move.
  void add_any(double value, std::mutex& growth);
  void add_all(std::span<const double> values, std::mutex& growth);
  /// Leaves the buckets empty. They keep their octaves.
  void move_to(Gathered& gathered);

 private:
  void add_octave(std::uint16_t top, std::mutex& growth);
  void count_keys(std::span<const std::uint32_t> keys, double least, double greatest,
                  std::mutex& growth);

  /// The first octave is unused, so that a place of 0 can mean none.
  std::vector<Cell> storage_;
  /// The sign and exponent of each of the others, in rising order.
  std::vector<std::uint16_t> tops_;
  /// The values of arrays are not in the sums of their cells.
  long double sum_of_arrays_ = 0;
  std::uint64_t non_finite_ = 0;
};

}  // namespace ringscribe::detail
