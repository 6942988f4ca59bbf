#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "curve/event_sink.hpp"
#include "curve/quantiles.hpp"
#include "os/clock.hpp"

namespace ringscribe::detail {

/// What is known of some values together. Every reduction is read from it.
struct Totals {
  /// A value of weight 0 is only counted: the loss of an empty batch is often NaN.
  void add(double value, double of_weight, double at, std::int64_t worker) noexcept {
    ++count;
    time = std::max(time, at);
    if (of_weight != 0) [[likely]] {
      weight += of_weight;
      sum += value * of_weight;
      const bool is_nan = std::isnan(value);
      take_greatest(value, is_nan, worker);
      min = value < min ? value : min;
      non_finite += std::isfinite(value) ? 0U : 1U;
    }
  }
  void add(const Totals& other) noexcept {
    count += other.count;
    time = std::max(time, other.time);
    weight += other.weight;
    sum += other.sum;
    min = std::min(min, other.min);
    non_finite += other.non_finite;
    take_greatest(other.max, other.has_nan, other.whose);
  }

  [[nodiscard]] double mean() const noexcept { return sum / weight; }
  /// The value, moved to within the extremes. NaN if there are none.
  [[nodiscard]] double within(double value) const noexcept {
    return min <= max ? std::clamp(value, min, max) : std::nan("");
  }
  /// The same, but a NaN among the values wins, so that one diverged worker shows.
  [[nodiscard]] double extreme(double value) const noexcept {
    return has_nan ? std::nan("") : within(value);
  }

  std::uint64_t count = 0;
  double weight = 0;
  /// Of each value times its weight.
  double sum = 0;
  /// These two leave out NaN.
  double min = never;
  double max = -never;
  /// The latest wall time.
  double time = -never;
  /// The number of the worker with a NaN, or else with the greatest value. Of two that tie it is
  /// the lower, so the order of arrival does not matter.
  std::int64_t whose = highest_step;
  bool has_nan = false;
  /// NaNs and infinities. A distribution has them in none of the other members.
  std::uint64_t non_finite = 0;

 private:
  void take_greatest(double value, bool is_nan, std::int64_t worker) noexcept {
    if (is_nan != has_nan ? is_nan : !is_nan && value > max) {
      whose = worker;
    } else if (is_nan == has_nan && (is_nan || value == max)) {
      whose = std::min(whose, worker);
    }
    has_nan = has_nan || is_nan;
    max = value > max ? value : max;
  }
};

/// The totals of a window, an interval or a histogram, which are logged in place of their values.
struct Cell : Totals {
  void add(std::int64_t at_step, double value, double at, bool percentiles) {
    step = count != 0 ? std::min(step, at_step) : at_step;
    last_step = std::max(last_step, at_step);
    note_greatest(value, at_step);
    Totals::add(value, 1, at, 0);
    if (percentiles && !std::isnan(value)) {
      buckets.add(value);
    }
  }
  void add(const Cell& other) {
    // One with no values has no say in the step, since its worker may have stalled long ago.
    if ((count == 0) == (other.count == 0)) {
      step = std::min(step, other.step);
    } else if (count == 0) {
      step = other.step;
    }
    last_step = std::max(last_step, other.last_step);
    note_greatest(other.max, other.max_step);
    Totals::add(other);
    first_value = std::min(first_value, other.first_value);
    last_value = std::max(last_value, other.last_value);
    began = std::min(began, other.began);
    sum_squares += other.sum_squares;
    omitted += other.omitted;
    silent = silent && other.silent;
    other.buckets.for_each_cell(
        [this](std::uint32_t cell, std::uint64_t values) { buckets.add_cell(cell, values); });
  }

  /// The number of a distribution's values that were really measured.
  [[nodiscard]] double measured() const noexcept {
    return static_cast<double>(count - std::min(count, omitted));
  }

  /// The values a second of a distribution, from the start of the first to the last. The first is
  /// taken to have lasted as long as the others.
  [[nodiscard]] double rate_while_busy() const noexcept {
    const double values = measured();
    const double start = values > 1 && first_value < last_value
                             ? first_value - ((last_value - first_value) / (values - 1))
                             : began;
    return values / std::max(last_value - std::max(began, start), 1e-6);
  }

  /// The lowest and the highest of its values' steps.
  std::int64_t step = highest_step;
  std::int64_t last_step = lowest_step;
  /// A distribution's rate is over the time from this to `time`.
  double began = never;
  double sum_squares = 0;
  /// Whether it makes no point by itself.
  bool silent = false;
  Quantiles buckets = {};
  /// The first step that has a window's greatest value.
  std::int64_t max_step = highest_step;
  /// The wall times between which a distribution's values came. The first may not be known.
  double first_value = never;
  double last_value = -never;
  /// How many of `count` the correction for coordinated omission has added.
  std::uint64_t omitted = 0;

 private:
  void note_greatest(double value, std::int64_t at_step) noexcept {
    if (value >= max) {
      max_step = value > max ? at_step : std::min(max_step, at_step);
    }
  }
};

/// What cells are added to.
inline Cell no_cell() {
  Cell none;
  none.silent = true;
  return none;
}

}  // namespace ringscribe::detail
