#include "sweep/verdict.hpp"

#include <boost/math/distributions/students_t.hpp>
#include <cmath>

namespace ringscribe::detail {
namespace {

/// That of the mean.
std::optional<double> variance_of(const RunStatistics& scores) {
  const double deviation = scores.deviation().value_or(0);
  const double variance = deviation * deviation / static_cast<double>(scores.count());
  return scores.count() >= fewest_repetitions && std::isfinite(scores.mean() + variance)
             ? std::optional(variance)
             : std::nullopt;
}

Interval around(double middle, double variance, double freedom, double chance) {
  const double half =
      quantile(complement(boost::math::students_t(freedom), chance / 2)) * std::sqrt(variance);
  return {middle - half, middle + half};
}

}  // namespace

std::optional<Interval> interval_of_mean(const RunStatistics& scores) {
  const std::optional<double> variance = variance_of(scores);
  if (!variance) {
    return std::nullopt;
  }
  return around(scores.mean(), *variance, static_cast<double>(scores.count() - 1), chance_of_error);
}

std::optional<Interval> interval_of_change(const RunStatistics& before, const RunStatistics& after,
                                           double scale, std::size_t claims, double grain) {
  const std::optional<double> of_before = variance_of(before);
  const std::optional<double> of_after = variance_of(after);
  if (!of_before || !of_after) {
    return std::nullopt;
  }
  const double variance = (scale * scale * *of_before) + *of_after;
  const double share = variance > 0 && std::isfinite(variance) ? *of_after / variance : 0.5;
  const double freedom =
      1 / ((share * share / static_cast<double>(after.count() - 1)) +
           ((1 - share) * (1 - share) / static_cast<double>(before.count() - 1)));
  const Interval exact = around(after.mean() - (scale * before.mean()), variance, freedom,
                                chance_of_error / static_cast<double>(claims));
  // What the interval does not cover already.
  const double rounding =
      std::max((grain * std::max(std::abs(before.mean()), std::abs(after.mean()))) -
                   ((exact.high - exact.low) / 2),
               0.0);
  return Interval{exact.low - rounding, exact.high + rounding};
}

bool lie_apart(const RunStatistics& low, double low_scale, const RunStatistics& high,
               double high_scale, std::size_t claims) {
  // Of all the orders that equal code gives alike, one has them apart.
  double chance = 1;
  for (std::uint64_t i = 1; i <= low.count(); ++i) {
    chance *= static_cast<double>(i) / static_cast<double>(high.count() + i);
  }
  return low.max() * low_scale < high.min() * high_scale &&
         chance <= chance_of_error / 2 / static_cast<double>(claims);
}

}  // namespace ringscribe::detail
