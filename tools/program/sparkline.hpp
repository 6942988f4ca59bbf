#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace ringscribe::program {

/// Draws values as bars of one character, on a scale that several charts can share.
class ChartScale {
 public:
  using Values = std::span<const std::optional<double>>;

  /// Covers those charts that stay near the others, so that one which diverges flattens none.
  static ChartScale for_most_of(std::span<const Values> charts);

  void cover(Values values);
  /// An absent value is a space, one that is not finite is `!`, and one off the scale an arrow.
  [[nodiscard]] std::string bars(Values values) const;
  /// Such as `, ▁ is 0 and █ is 1`, or nothing if it covers no value.
  [[nodiscard]] std::string label() const;

 private:
  double lowest_ = HUGE_VAL;
  double highest_ = -HUGE_VAL;
};

/// Draws a curve of any length as a few characters. Each shows the mean of some consecutive points.
class Sparkline {
 public:
  static constexpr std::size_t width = 24;

  void add(double value) noexcept {
    if (in_last_ == per_cell_) [[unlikely]] {
      next_cell();
    }
    sums_[last_] += value;
    ++in_last_;
  }

  /// The text is padded to `width`. A character is `!` if any of its points is not finite.
  [[nodiscard]] std::string text() const;

 private:
  void next_cell() noexcept;

  std::array<double, width> sums_{};
  std::size_t last_ = 0;
  std::uint64_t in_last_ = 0;
  std::uint64_t per_cell_ = 1;
};

}  // namespace ringscribe::program
