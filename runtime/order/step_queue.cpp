#include "order/step_queue.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

namespace ringscribe::detail {

void StepQueue::fold(Point& into, const Point& other) {
  if (into.media) {
    into.media->fold(*other.media);
    media_bytes_ -= other.media->bytes();
  } else if (reduce_ == Reduce::mean || reduce_ == Reduce::sum) {
    into.value += other.value;
  } else if (std::isnan(other.value) ||
             (reduce_ == Reduce::min ? other.value < into.value : other.value > into.value)) {
    into.value = other.value;  // A NaN wins, so that one diverged worker shows.
  }
  into.wall_time = std::max(into.wall_time, other.wall_time);
  into.weight += other.weight;
  into.calls += other.calls;
  into.threads += other.threads;
}

void StepQueue::merge(std::span<Point> earlier, std::span<Point> later, std::vector<Point>& out) {
  const std::size_t first = out.size();
  auto left = earlier.begin();
  auto right = later.begin();
  while (left != earlier.end() || right != later.end()) {
    const bool take_right =
        left == earlier.end() || (right != later.end() && right->step < left->step);
    append(out, first, std::move(take_right ? *right++ : *left++));
  }
}

void StepQueue::sort() {
  if (arrivals_.empty()) {
    return;
  }
  while (!run_starts_.empty()) {
    const std::vector<std::size_t> starts = std::exchange(run_starts_, {});
    const auto run = [&](std::size_t index) {
      const auto start = [&](std::size_t at) {
        return at <= starts.size() ? starts[at - 1] : arrivals_.size();
      };
      return std::span(arrivals_).first(start(index + 1)).subspan(index == 0 ? 0 : start(index));
    };
    for (std::size_t index = 0; index <= starts.size(); index += 2) {
      if (index != 0) {
        run_starts_.push_back(scratch_.size());
      }
      merge(run(index), run(index + 1), scratch_);
    }
    arrivals_.swap(scratch_);
    scratch_.clear();
  }
  if (first_ > held_.size() / 2) {
    held_.erase(held_.begin(),
                held_.begin() + static_cast<std::ptrdiff_t>(std::exchange(first_, 0)));
  }
  // Only the held points that the arrivals overlap need to move.
  const std::span<Point> held = sorted();
  const auto overlap = std::ranges::lower_bound(held, arrivals_.front().step, {}, &Point::step);
  scratch_.assign(std::move_iterator(overlap), std::move_iterator(held.end()));
  held_.resize(held_.size() - scratch_.size());
  merge(scratch_, arrivals_, held_);
  scratch_.clear();
  arrivals_.clear();
}

Point StepQueue::pop() {
  Point& point = held_[first_++];
  media_bytes_ -= point.media ? point.media->bytes() : 0;
  return std::move(point);
}

void StepQueue::trim() {
  const std::size_t ample = (16 * sorted().size()) + 64;
  if (held_.capacity() > ample) {
    held_ = std::vector(std::move_iterator(sorted().begin()), std::move_iterator(sorted().end()));
    first_ = 0;
    arrivals_.shrink_to_fit();
    scratch_.shrink_to_fit();
  }
}

}  // namespace ringscribe::detail
