#include "order/step_queue.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

namespace ringscribe::detail {
namespace {

/// About what a run takes besides its points. The first run is free, or many quiet tags would fill
/// the budget.
constexpr std::size_t run_bytes = 4000;

}  // namespace

void StepQueue::reduce_into(Point& into, const Point& other) const {
  if (into.media) {
    into.media->pool_with(*other.media);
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

Point* StepQueue::find_in_first_run(std::int64_t step) {
  Run& run = *runs_.front();
  const auto below = [step](const Point& point) { return point.step < step; };
  const auto found = hint_ && *hint_ != run.end() && (*hint_)->step == step
                         ? *hint_
                         : std::ranges::partition_point(run, below);
  hint_ = found;
  ++*hint_;
  return found->step == step ? &*found : nullptr;
}

void StepQueue::place(Point point) {
  auto fit = std::ranges::partition_point(
      runs_, [step = point.step](const auto& run) { return run->back().step > step; });
  const bool first = fit == runs_.begin();
  if (reduce_ != Reduce::none) {
    Point* same = first ? nullptr : find_in_first_run(point.step);
    if (same == nullptr && fit != runs_.end() && (*fit)->back().step == point.step) {
      same = &(*fit)->back();
    }
    if (same != nullptr) {
      reduce_into(*same, point);
      return;
    }
  }
  if (fit == runs_.end()) {
    fit = runs_.insert(fit, std::make_unique<Run>());
    heads_.push_back({point.step, runs_.size(), fit->get()});
    std::ranges::push_heap(heads_, std::greater());
    bytes_ += first ? 0 : run_bytes;
  }
  // A reduction's value below the first run's end must look there first.
  tail_ = first || reduce_ == Reduce::none ? fit->get() : nullptr;
  tail_limit_ = first ? std::numeric_limits<std::int64_t>::max() : fit[-1]->back().step;
  append(**fit, std::move(point));
}

void StepQueue::join_lowest() {
  Point& leader = heads_.front().run->front();
  const std::size_t size = point_bytes(leader);
  const Point taken = std::move(leader);
  drop_front(size);
  reduce_into(heads_.front().run->front(), taken);
}

void StepQueue::sink_head() {
  // A placeholder keeps the heap valid while the head is taken out and put back in its place.
  const Head moved = std::exchange(heads_.front(), {lowest_step, 0, nullptr});
  std::ranges::pop_heap(heads_, std::greater());
  heads_.back() = moved;
  std::ranges::push_heap(heads_, std::greater());
}

void StepQueue::remove_empty_run() {
  std::ranges::pop_heap(heads_, std::greater());
  heads_.pop_back();
  runs_.pop_back();
  tail_ = nullptr;
  bytes_ -= runs_.empty() ? 0 : run_bytes;
}

}  // namespace ringscribe::detail
