#pragma once

#include <bit>
#include <cstdint>

namespace ringscribe::detail {

/// Passes the multiples of a number, with no division. Times the inverse of the number's odd part,
/// moved so that the lowest is 0, and rotated by its power of two, exactly they come out small. By
/// default it passes every step.
class StepFilter {
 public:
  StepFilter() = default;
  /// `n` is from 2 to the greatest step.
  explicit constexpr StepFilter(std::uint64_t n) noexcept : shift_(std::countr_zero(n)) {
    const std::uint64_t odd = n >> static_cast<unsigned>(shift_);
    // An odd number is its own inverse in the low three bits, and each round doubles those.
    inverse_ = odd;
    for (int round = 0; round < 5; ++round) {
      inverse_ *= 2 - (odd * inverse_);
    }
    constexpr std::uint64_t negative_steps = std::uint64_t{1} << 63U;
    offset_ = (negative_steps / n) << static_cast<unsigned>(shift_);
    bound_ = (negative_steps / n) + ((negative_steps - 1) / n);
  }

  [[nodiscard]] constexpr bool passes(std::int64_t step) const noexcept {
    return std::rotr((static_cast<std::uint64_t>(step) * inverse_) + offset_, shift_) <= bound_;
  }

 private:
  std::uint64_t inverse_ = 0;
  std::uint64_t offset_ = 0;
  std::uint64_t bound_ = 0;
  int shift_ = 0;
};

/// What a rule comes to, for a call that would rather not ask it.
struct InlineRule {
  // The bits of `flags`. With none, every call records.
  static constexpr unsigned off = 1;
  static constexpr unsigned by_filter = 2;
  static constexpr unsigned must_ask = 4;
  /// To a call site this is as `must_ask`. The library can often tell from the gate's memory alone.
  static constexpr unsigned by_gate = 8;

  unsigned flags = 0;
  /// The gate's `ThreadKey`.
  std::uint32_t gate_index = 0;
  std::uint64_t gate_key = 0;
  StepFilter filter = {};
};

}  // namespace ringscribe::detail
