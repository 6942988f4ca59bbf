#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>

namespace ringscribe::detail {

/// Estimates quantiles to within 0.8%, by counting values in 64 cells for each power of two.
class Quantiles {
 public:
  /// `value` must not be NaN.
  void add(double value);
  /// Adds values by their cell, as `for_each_cell` gives it. A histogram numbers its own.
  void add_cell(std::uint32_t cell, std::uint64_t count);

  /// The cell of a value that is not NaN.
  static std::uint32_t cell_of(double value) noexcept;

  static double lower_edge_of(std::uint32_t cell) noexcept;

  /// Calls `visit(cell, count)` for each cell that is not empty.
  template <class Visit>
  void for_each_cell(Visit visit) const {
    for (const auto& [octave, counts] : octaves_) {
      for (std::uint32_t cell = 0; cell < counts.size(); ++cell) {
        if (counts[cell] != 0) {
          visit(static_cast<std::uint32_t>(octave << cell_bits) | cell, counts[cell]);
        }
      }
    }
  }
  [[nodiscard]] std::size_t bytes() const noexcept { return octaves_.size() * 560; }

  /// The least value that `share` of all values do not exceed. NaN if there are none.
  [[nodiscard]] double at(double share) const;

 private:
  static constexpr unsigned cell_bits = 6;

  /// By sign and exponent, in the order of the values.
  std::map<std::uint64_t, std::array<std::uint64_t, 1U << cell_bits>> octaves_;
  std::uint64_t count_ = 0;
};

}  // namespace ringscribe::detail
