#pragma once

// Welch's t-test, on one score from each repetition.

#include <cstddef>
#include <optional>

#include "sweep/curve_summary.hpp"

namespace ringscribe::detail {

/// With fewer on either side, nothing is claimed.
inline constexpr std::size_t fewest_repetitions = 3;
/// The chance of any wrong claim in one comparison, however many it makes.
inline constexpr double chance_of_error = 0.05;

struct Interval {
  double low;
  double high;
};

/// Where the true mean lies, with 95% confidence. These two give nothing for too few scores, and
/// for any that is not finite.
std::optional<Interval> interval_of_mean(const RunStatistics& scores);

/// Where the true `after - scale * before` lies, as one of that many `claims`. `grain` is the share
/// of their size to which scores have been rounded, which equal scores would otherwise hide.
std::optional<Interval> interval_of_change(const RunStatistics& before, const RunStatistics& after,
                                           double scale, std::size_t claims, double grain);

/// Whether all of `high` lie above all of `low`, each times its scale, and are too many for that to
/// be chance. One outlier can blind the t-test, but not this.
bool lie_apart(const RunStatistics& low, double low_scale, const RunStatistics& high,
               double high_scale, std::size_t claims);

}  // namespace ringscribe::detail
