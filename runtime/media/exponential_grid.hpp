#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>

namespace ringscribe::detail {

/// TensorFlow's grid: 0, +-1e-12 * 1.1^i below 1e20, and the greatest double.
///
/// Finds a value's exponential bucket with one table look-up and one comparison. The table is keyed
/// on the exponent and four bits of the fraction: such a cell spans at most 6.25%, and edges lie
/// 10% apart, so a cell holds at most one edge.
class ExponentialGrid {
 public:
  constexpr ExponentialGrid() {
    double edge = 1e-12;
    for (std::size_t i = 1; i <= side; ++i) {
      edges[side + i] = edge;
      edges[side - i] = -edge;
      edge *= 1.1;
    }
    edges.back() = std::numeric_limits<double>::max();
    std::size_t passed = 0;
    for (std::size_t cell = 0; cell < passed_.size(); ++cell) {
      const auto start = std::bit_cast<double>((first_cell + cell) << cell_shift);
      while (edges[side + 1 + passed] < start) {
        ++passed;
      }
      passed_[cell] = static_cast<std::uint16_t>(passed);
    }
  }

  [[nodiscard]] constexpr std::size_t bucket(double value) const noexcept {
    const std::uint64_t bits = std::bit_cast<std::uint64_t>(value) & ~sign_bit;
    const std::size_t passed =
        passed_[std::clamp(bits >> cell_shift, first_cell, last_cell) - first_cell];
    // The one edge that the cell may hold, on the value's side of zero.
    const std::size_t edge =
        value < 0 ? side - std::min(passed + 1, side) : side + std::min(passed + 1, side);
    return edge + static_cast<std::size_t>(value >= edges[edge]);
  }

  /// The number of edges on each side of zero, without the greatest double.
  static constexpr std::size_t side = 774;
  std::array<double, (2 * side) + 2> edges{};

 private:
  static constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63U;
  static constexpr unsigned cell_shift = 48;
  static constexpr std::uint64_t first_cell = std::bit_cast<std::uint64_t>(0x1p-41) >> cell_shift;
  static constexpr std::uint64_t last_cell = std::bit_cast<std::uint64_t>(0x1p67) >> cell_shift;

  /// For each cell, how many positive edges lie below its start.
  std::array<std::uint16_t, last_cell - first_cell + 1> passed_{};
};

inline constexpr ExponentialGrid exponential;

}  // namespace ringscribe::detail
