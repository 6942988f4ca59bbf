#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "ringscribe/options.hpp"

namespace ringscribe::detail {

/// Which of a distribution's two curves a tag is. Their values come already counted.
enum class Tallied : std::uint8_t { no, by_interval, in_total };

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
  /// Set by the tag's curve once it has had many values of one step. Its reduction is the mean.
  bool pooled = false;
  Tallied tallied = Tallied::no;
  /// Those of a distribution, in rising order.
  std::vector<double> quantiles = {};

  [[nodiscard]] bool by_time() const noexcept { return window.time.count() > 0; }
  [[nodiscard]] bool windowed() const noexcept { return window.steps != 0 || by_time(); }
  [[nodiscard]] bool plain() const noexcept {
    return reduce == Reduce::none && !per_thread && !windowed();
  }
  [[nodiscard]] bool undeclared() const noexcept { return plain() && rate_interval == 0; }
  /// Whether its values go straight into windows, with no reduction of each step before.
  [[nodiscard]] bool only_windowed() const noexcept { return windowed() && reduce == Reduce::none; }

  /// Whether many values of one step are pooled. If not, the tag takes them one by one.
  [[nodiscard]] bool can_pool() const noexcept {
    return (reduce == Reduce::none || reduce == Reduce::mean) && !windowed() && !spread &&
           rate_interval == 0;
  }

  /// What the values of different processes are matched and ordered by: the window, the time of a
  /// rate, or else the step.
  [[nodiscard]] std::int64_t key_of(std::int64_t step, double wall_time) const noexcept {
    if (!keyed_by_time()) {
      const std::int64_t width = only_windowed() ? window.steps : 1;
      return (step / width) - (step % width < 0 ? 1 : 0);
    }
    const double unit = rate_interval > 0 ? 1e-6 : window.time.count();
    return static_cast<std::int64_t>(std::clamp(std::floor(wall_time / unit), -4e18, 4e18));
  }
  [[nodiscard]] bool keyed_by_time() const noexcept {
    return rate_interval > 0 || (only_windowed() && by_time());
  }

  bool operator==(const TagOptions&) const = default;
};

}  // namespace ringscribe::detail
