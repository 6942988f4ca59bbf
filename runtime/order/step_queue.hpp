#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "order/point.hpp"
#include "ringscribe/options.hpp"

namespace ringscribe::detail {

/// Points in the order of their steps. With a reduction, those of one step fold into one; without,
/// they keep the order in which they came.
///
/// Points arrive as a few rising runs, one from each ring. So they are gathered first, and merged
/// run by run, which costs far less than a heap or a sort.
class StepQueue {
 public:
  explicit StepQueue(Reduce reduce) : reduce_(reduce) {}

  void push(Point&& point) {
    media_bytes_ += point.media ? point.media->bytes() : 0;
    if (!arrivals_.empty() && point.step < arrivals_.back().step) {
      run_starts_.push_back(arrivals_.size());
    }
    append(arrivals_, 0, std::move(point));
  }

  /// Brings the points pushed since the last call into `sorted`.
  void sort();

  [[nodiscard]] std::span<Point> sorted() noexcept { return std::span(held_).subspan(first_); }
  /// Removes the first of `sorted`.
  Point pop();

  [[nodiscard]] bool empty() const noexcept { return arrivals_.empty() && first_ == held_.size(); }
  [[nodiscard]] std::size_t bytes() const noexcept {
    return ((arrivals_.size() + held_.size() - first_) * sizeof(Point)) + media_bytes_;
  }

  /// Gives back the memory that a burst left behind. Call after `sort`.
  void trim();

 private:
  /// Folds the point into the last of `out` if that is at or after `first` and has its step.
  void append(std::vector<Point>& out, std::size_t first, Point&& point) {
    if (reduce_ != Reduce::none && out.size() > first && out.back().step == point.step) {
      fold(out.back(), point);
    } else {
      out.push_back(std::move(point));
    }
  }

  void fold(Point& into, const Point& other);
  void merge(std::span<Point> earlier, std::span<Point> later, std::vector<Point>& out);

  Reduce reduce_;
  std::vector<Point> held_;
  std::size_t first_ = 0;
  std::vector<Point> arrivals_;
  /// Where each run of `arrivals_` but the first begins.
  std::vector<std::size_t> run_starts_;
  std::vector<Point> scratch_;
  std::size_t media_bytes_ = 0;
};

}  // namespace ringscribe::detail
