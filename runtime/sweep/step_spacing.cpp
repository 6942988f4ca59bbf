#include "sweep/step_spacing.hpp"

#include <cmath>

namespace ringscribe::detail {

/// They do if they nearly fill one grid, or if the shorter ones begin as the longest does.
bool StepSpacing::line_up(std::span<const StepSpacing* const> curves) {
  const StepSpacing& longest = **std::ranges::max_element(curves, {}, &StepSpacing::count_);
  std::uint64_t grid = 0;
  for (const StepSpacing* const one : curves) {
    const auto [low, high] = std::minmax(one->first_, longest.first_);
    grid = std::gcd(std::gcd(grid, one->grid_), distance(low, high));
  }
  const auto fills_grid = [&](const StepSpacing* one) {
    return longest.count_ > 1 && one->usual_gap() <= 1.1 * static_cast<double>(grid);
  };
  const auto begins_alike = [&](const StepSpacing* one) {
    return one->digests_.back() == longest.digests_[one->digests_.size() - 1];
  };
  return std::ranges::all_of(curves, fills_grid) || std::ranges::all_of(curves, begins_alike);
}

std::int64_t StepSpacing::bin_for(std::span<const StepSpacing* const> curves) {
  if (curves.empty() || line_up(curves)) {
    return 1;
  }
  double least = 1;
  bool are_single = true;
  for (const StepSpacing* const one : curves) {
    // One long pause must not make the whole curve coarse.
    least = std::max(least, std::min(static_cast<double>(one->widest_gap_), 20 * one->usual_gap()));
    are_single = are_single && one->count_ == 1;
  }
  const auto [lowest, highest] = std::ranges::minmax(curves, {}, &StepSpacing::first_);
  constexpr std::int64_t widest = 1'000'000'000'000'000'000;
  for (std::int64_t power = 1; power < widest; power *= 10) {
    for (const std::int64_t bin : {power, 2 * power, 5 * power}) {
      if (are_single ? lowest->first_ / bin == highest->first_ / bin
                     : static_cast<double>(bin) >= least) {
        return bin;
      }
    }
  }
  return widest;
}

}  // namespace ringscribe::detail
