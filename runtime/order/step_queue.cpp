#include "order/step_queue.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

namespace ringscribe::detail {
namespace {

/// About what a chain takes besides its points. The first chain is free, or many quiet tags would
/// fill the budget.
constexpr std::size_t chain_bytes = 4000;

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

Point* StepQueue::find_in_first_chain(std::int64_t step) {
  Chain& chain = *chains_.front();
  const auto below = [step](const Point& point) { return point.step < step; };
  const auto found = hint_ && *hint_ != chain.end() && (*hint_)->step == step
                         ? *hint_
                         : std::ranges::partition_point(chain, below);
  hint_ = found;
  ++*hint_;
  return found->step == step ? &*found : nullptr;
}

void StepQueue::place(Point point) {
  auto fit = std::ranges::partition_point(
      chains_, [step = point.step](const auto& chain) { return chain->back().step > step; });
  const bool first = fit == chains_.begin();
  if (reduce_ != Reduce::none) {
    Point* same = first ? nullptr : find_in_first_chain(point.step);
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
    bytes_ += first ? 0 : chain_bytes;
  }
  // A reduction's value below the first chain's end must look there first.
  tail_ = first || reduce_ == Reduce::none ? fit->get() : nullptr;
  tail_limit_ = first ? std::numeric_limits<std::int64_t>::max() : fit[-1]->back().step;
  append(**fit, std::move(point));
}

void StepQueue::join_lowest() {
  Point& leader = heads_.front().chain->front();
  const std::size_t size = point_bytes(leader);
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
  bytes_ -= chains_.empty() ? 0 : chain_bytes;
}

}  // namespace ringscribe::detail
