#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "program/sparkline.hpp"

namespace ringscribe::program {

/// The newest points of the curve that `watch` shows for a run.
class RecentPoints {
 public:
  static constexpr std::size_t chart_width = 12;

  struct Point {
    std::int64_t step;
    double wall_time;
    double value;
  };

  /// `smoothing` is the number of points that make the value.
  explicit RecentPoints(std::size_t smoothing) : smoothing_(smoothing) {}

  /// Forgets the points from `step` on.
  void rewind(std::int64_t step) {
    while (!points_.empty() && points_.back().step >= step) {
      points_.pop_back();
    }
  }

  void add(const Point& point) {
    if (!points_.empty() && point.step < points_.back().step) {
      rewind(point.step);
    }
    points_.push_back(point);
    if (points_.size() > std::max(smoothing_, chart_points)) {
      points_.pop_front();
    }
  }

  [[nodiscard]] const Point* last() const { return points_.empty() ? nullptr : &points_.back(); }

  /// The mean of the newest points, back to one that is not finite. If that is the last, it is it.
  [[nodiscard]] double smoothed() const {
    double sum = 0;
    std::size_t count = 0;
    for (auto at = points_.rbegin();
         at != points_.rend() && count < smoothing_ && std::isfinite(at->value); ++at, ++count) {
      sum += at->value;
    }
    return count != 0 ? sum / static_cast<double>(count) : points_.back().value;
  }

  /// Steps a second, over the last minute before the last point, or since the step before it.
  [[nodiscard]] std::optional<double> rate() const {
    const Point& end = points_.back();
    const Point* start = &end;
    for (auto at = points_.rbegin();
         at != points_.rend() && (start->step == end.step || end.wall_time - at->wall_time <= 60);
         ++at) {
      start = &*at;
    }
    if (start->step == end.step || !(end.wall_time > start->wall_time)) {
      return std::nullopt;
    }
    return (static_cast<double>(end.step) - static_cast<double>(start->step)) /
           (end.wall_time - start->wall_time);
  }

  /// The median of the seconds between one step and the next, or 0.
  [[nodiscard]] double usual_gap() const {
    std::vector<double> gaps;
    for (std::size_t i = 1; i < points_.size(); ++i) {
      if (const double gap = points_[i].wall_time - points_[i - 1].wall_time;
          points_[i].step != points_[i - 1].step && gap >= 0) {
        gaps.push_back(gap);
      }
    }
    std::ranges::sort(gaps);
    return gaps.empty() ? 0 : gaps[(gaps.size() - 1) / 2];
  }

  [[nodiscard]] std::string chart() const {
    const std::size_t count = std::min(points_.size(), chart_points);
    const std::size_t width = std::min(count, chart_width);
    std::vector<std::optional<double>> means;
    for (std::size_t column = 0; column < width; ++column) {
      const std::size_t begin = column * count / width;
      const std::size_t end = (column + 1) * count / width;
      double sum = 0;
      for (std::size_t i = begin; i < end; ++i) {
        sum += points_[points_.size() - count + i].value;
      }
      means.emplace_back(sum / static_cast<double>(end - begin));
    }
    ChartScale scale;
    scale.cover(means);
    return scale.bars(means);
  }

 private:
  static constexpr std::size_t chart_points = 10 * chart_width;

  std::size_t smoothing_;
  std::deque<Point> points_;
};

}  // namespace ringscribe::program
