#include "order/step_queue.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

namespace ringscribe::detail {

void StepQueue::reduce_into(Point& into, const Point& other) const {
  if (into.attachment && other.attachment) {
    into.attachment->pool_with(*other.attachment);
  }
  if (reduce_ == Reduce::mean || reduce_ == Reduce::sum) {
    into.value += other.value;
  } else if (std::isnan(other.value) ||
             (reduce_ == Reduce::min ? other.value < into.value : other.value > into.value)) {
    into.value = other.value;  // A NaN wins, so that one diverged worker shows.
  }
  into.wall_time = std::max(into.wall_time, other.wall_time);
  into.weight += other.weight;
  into.calls += other.calls;
  into.workers += other.workers;
}

void StepQueue::place(Point point) {
  auto fit = std::ranges::partition_point(
      chains_, [step = point.step](const auto& chain) { return chain->back().step > step; });
  const bool first = fit == chains_.begin();
  if (reduce_ != Reduce::none) {
    Point* same = first ? nullptr : chains_.front()->find(point.step);
    if (same == nullptr && fit != chains_.end() && (*fit)->back().step == point.step) {
      same = &(*fit)->back();
    }
    if (same != nullptr) {
      reduce_into(*same, point);
      return;
    }
  }
  if (fit == chains_.end()) {
    fit = chains_.insert(fit, std::make_unique<Chain>());
    heads_.push_back({point.step, chains_.size(), fit->get()});
    std::ranges::push_heap(heads_, std::greater());
    bytes_ += Chain::own_bytes;
  }
  // A reduction's value below the first chain's end must look there first.
  tail_ = first || reduce_ == Reduce::none ? fit->get() : nullptr;
  tail_limit_ = first ? std::numeric_limits<std::int64_t>::max() : fit[-1]->back().step;
  append(**fit, std::move(point));
}

void StepQueue::join_lowest() {
  Point& leader = heads_.front().chain->front();
  const std::size_t size = attached_bytes(leader);
  const Point taken = std::move(leader);
  drop_front(size);
  reduce_into(heads_.front().chain->front(), taken);
}

void StepQueue::sink_head() {
  // A placeholder keeps the heap valid while the head is taken out and put back in its place.
  const Head moved = std::exchange(heads_.front(), {lowest_step, 0, nullptr});
  std::ranges::pop_heap(heads_, std::greater());
  heads_.back() = moved;
  std::ranges::push_heap(heads_, std::greater());
}

void StepQueue::remove_empty_chain() {
  std::ranges::pop_heap(heads_, std::greater());
  heads_.pop_back();
  chains_.pop_back();
  tail_ = nullptr;
  bytes_ -= Chain::own_bytes;
}

}  // namespace ringscribe::detail
