#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <utility>

#include "order/point.hpp"

namespace ringscribe::detail {

/// Adds up the rates of workers that each report at moments and steps of their own. A round of
/// reports ends when a worker reports again, and gives the sum of the rates that still hold.
class RateSum {
 public:
  using Write = std::function<void(const Point&)>;

  /// `interval` is the least time between a worker's reports, in seconds.
  RateSum(double interval, Write write) : interval_(interval), write_(std::move(write)) {}

  /// Takes the reports in the order of their times.
  void add(std::uint32_t worker, double rate, std::int64_t step, double wall_time) {
    const auto known = rates_.find(worker);
    const double span = known != rates_.end() ? wall_time - known->second.wall_time : 0;
    if (round_ && ((known != rates_.end() && known->second.in_round) || wall_time > holds_until_)) {
      end_round();
    }
    const Rate& added = rates_[worker] = {rate, wall_time, std::max(span, interval_), true};
    holds_until_ = round_ ? std::max(holds_until_, added.until()) : added.until();
    if (!round_) {
      round_ = Point{.step = step, .wall_time = wall_time, .calls = 0, .workers = 0};
    }
    round_->step = std::max(round_->step, step);
    round_->wall_time = std::max(round_->wall_time, wall_time);
    ++round_->calls;
  }

  void end_round() {
    if (!round_) {
      return;
    }
    Point point = *std::move(round_);
    round_.reset();
    for (auto& [worker, rate] : rates_) {
      if (std::exchange(rate.in_round, false) || point.wall_time <= rate.until()) {
        point.value += rate.value;
        ++point.workers;
      }
    }
    point.step = std::max(point.step, next_step_);
    next_step_ = std::min(point.step, std::numeric_limits<std::int64_t>::max() - 1) + 1;
    write_(point);
  }

 private:
  struct Rate {
    /// After this time the worker is taken to have stopped.
    [[nodiscard]] double until() const noexcept { return wall_time + (1.5 * span) + 0.05; }

    double value = 0;
    double wall_time = 0;
    /// The time between its last two reports.
    double span = 0;
    bool in_round = false;
  };

  double interval_;
  Write write_;
  std::map<std::uint32_t, Rate> rates_;
  std::optional<Point> round_;
  /// When the last rate of the round stops holding.
  double holds_until_ = 0;
  std::int64_t next_step_ = lowest_step;
};

}  // namespace ringscribe::detail
