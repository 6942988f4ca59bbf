#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

namespace ringscribe::detail {

/// Where a curve has points, in little memory. Steps must rise.
class StepSpacing {
 public:
  void add(std::int64_t step) {
    if (count_++ == 0) {
      first_ = step;
    } else if (const std::uint64_t gap = distance(last_, step); gap != grid_) {
      grid_ = std::gcd(grid_, gap);
      widest_gap_ = std::max(widest_gap_, gap);
    }
    last_ = step;
    digest_ = (std::rotl(digest_, 23) ^ static_cast<std::uint64_t>(step)) * 0x9E37'79B9'7F4A'7C15;
    if (std::has_single_bit(count_)) [[unlikely]] {
      digests_.push_back(digest_);
    }
  }

  /// The number of steps in a bin that gets a value from each of these curves, wherever they all
  /// go on. It is 1 if their steps line up.
  static std::int64_t bin_for(std::span<const StepSpacing* const> curves);

 private:
  static std::uint64_t distance(std::int64_t from, std::int64_t to) noexcept {
    return static_cast<std::uint64_t>(to) - static_cast<std::uint64_t>(from);
  }
  [[nodiscard]] double usual_gap() const noexcept {
    return count_ > 1
               ? static_cast<double>(distance(first_, last_)) / static_cast<double>(count_ - 1)
               : 0;
  }
  static bool line_up(std::span<const StepSpacing* const> curves);

  std::uint64_t count_ = 0;
  std::int64_t first_ = 0;
  std::int64_t last_ = 0;
  /// Every gap is a multiple of it.
  std::uint64_t grid_ = 0;
  std::uint64_t widest_gap_ = 0;
  std::uint64_t digest_ = 0;
  /// Of the first step, the first two, the first four, and so on.
  std::vector<std::uint64_t> digests_;
};

}  // namespace ringscribe::detail
