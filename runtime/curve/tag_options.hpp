#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "curve/event_sink.hpp"
#include "ringscribe/options.hpp"

namespace ringscribe::detail {

/// A time as a position in a curve.
inline std::int64_t position_at(double seconds) noexcept {
  return static_cast<std::int64_t>(std::clamp(std::round(seconds * 1e6), -4e18, 4e18));
}

/// The options that belong to a tag, and not to one handle.
struct TagOptions {
  Reduce reduce = Reduce::none;
  std::size_t contributors = 0;
  bool per_thread = false;
  Window window = {};
  /// Those of a reduced histogram. Empty for the exponential ones.
  std::vector<double> edges = {};
  bool spread = false;
  /// Positive for the tag of a rate meter, whose values add up across processes. In seconds.
  double rate_interval = 0;
  /// Whether it is a distribution, whose values come already counted.
  bool tallied = false;
  /// Those of a distribution, in rising order.
  std::vector<double> quantiles = {};
  double expected_interval = 0;
  /// Whether its steps are the seconds since the run began, which no restart takes back.
  bool of_system = false;

  [[nodiscard]] bool by_time() const noexcept { return window.time.count() > 0; }
  [[nodiscard]] bool windowed() const noexcept { return window.steps != 0 || by_time(); }
  [[nodiscard]] bool plain() const noexcept {
    return reduce == Reduce::none && !per_thread && !windowed();
  }
  [[nodiscard]] bool undeclared() const noexcept { return plain() && rate_interval == 0; }
  /// Whether its values go straight into windows, with no reduction of each step before.
  [[nodiscard]] bool only_windowed() const noexcept { return windowed() && reduce == Reduce::none; }
  [[nodiscard]] bool reduced_and_windowed() const noexcept {
    return windowed() && reduce != Reduce::none;
  }
  /// Whether many values of one step show their extremes and count.
  [[nodiscard]] bool can_pool() const noexcept {
    return (reduce == Reduce::none || reduce == Reduce::mean) && !windowed() && !spread &&
           rate_interval == 0;
  }
  /// Whether its positions are times. Its points then get their steps as they are shown.
  [[nodiscard]] bool by_clock() const noexcept {
    return rate_interval > 0 || (only_windowed() && by_time());
  }

  /// The number of the window of steps, or the start of the window of time.
  [[nodiscard]] std::int64_t window_of(std::int64_t step, double wall_time) const noexcept {
    if (window.steps != 0) {
      return (step / window.steps) - (step % window.steps < 0 ? 1 : 0);
    }
    // A rate meter with no interval records at each call.
    const double length = rate_interval > 0 ? std::max(rate_interval, 0.01) : window.time.count();
    return position_at(std::floor(wall_time / length) * length);
  }
  /// What values are matched and ordered by: their window, or else their step.
  [[nodiscard]] std::int64_t position_of(std::int64_t step, double wall_time) const noexcept {
    return only_windowed() || by_clock() ? window_of(step, wall_time) : step;
  }

  bool operator==(const TagOptions&) const = default;
};

}  // namespace ringscribe::detail
