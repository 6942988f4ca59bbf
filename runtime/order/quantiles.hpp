#pragma once

#include <array>
#include <cstdint>
#include <map>

namespace ringscribe::detail {

/// Estimates quantiles to within 0.8%, by counting values in 64 cells for each power of two.
class Quantiles {
 public:
  /// `value` must not be NaN.
  void add(double value);

  /// The least value that `share` of all values do not exceed. NaN if there are none.
  [[nodiscard]] double at(double share) const;

 private:
  static constexpr unsigned cell_bits = 6;

  /// By sign and exponent, in the order of the values.
  std::map<std::uint64_t, std::array<std::uint64_t, 1U << cell_bits>> octaves_;
  std::uint64_t count_ = 0;
};

}  // namespace ringscribe::detail
