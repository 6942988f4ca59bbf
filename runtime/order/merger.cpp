#include "order/merger.hpp"

#include <algorithm>
#include <utility>

namespace ringscribe::detail {

Merger::Merger(Reduce reduce, std::size_t contributors, double wait, Release release)
    : reduce_(reduce),
      expected_(contributors),
      wait_(wait),
      release_(std::move(release)),
      queue_(reduce) {}

bool Merger::advance(const Point& point) {
  auto found = std::ranges::find(contributors_, point.origin.thread, &Contributor::thread);
  const bool first_at_step = found == contributors_.end() || point.step > found->step;
  if (found == contributors_.end()) {
    found = contributors_.insert(found, {point.origin.thread, point.step});
  }
  found->step = std::max(found->step, point.step);
  std::iter_swap(contributors_.begin(), found);
  return first_at_step;
}

bool Merger::add(Point& point) {
  if (reduce_ != Reduce::none) {
    point.threads = advance(point) ? 1 : 0;
  }
  if (released_ && point.step <= *released_) {
    if (reduce_ == Reduce::none || point.step < *released_) {
      return false;
    }
    if (newest_) {
      queue_.push(*std::move(newest_));
      newest_.reset();
    }
  }
  if (reduce_ == Reduce::mean) {
    // The loss of an empty batch is often NaN, and must not count.
    point.value = point.weight == 0 ? 0 : point.value * point.weight;
  }
  fresh_ = std::max(fresh_.value_or(point.step), point.step);
  queue_.push(std::move(point));
  return true;
}

void Merger::forget(std::uint32_t thread) {
  std::erase_if(contributors_, [thread](const Contributor& one) { return one.thread == thread; });
}

std::int64_t Merger::reached() const noexcept {
  return contributors_.empty() ? lowest_step
                               : std::ranges::min(contributors_, {}, &Contributor::step).step;
}

void Merger::settle(const Pass& pass) {
  queue_.sort();
  while (!deadlines_.empty() && deadlines_.front().time <= pass.began) {
    const std::int64_t step = deadlines_.front().highest_step;
    deadlines_.pop_front();
    release_through(step);
  }
  if (reduce_ != Reduce::none) {
    close_steps(pass);
  }
  if (const auto step = std::exchange(fresh_, std::nullopt); step && busy()) {
    deadlines_.push_back({pass.ended + wait_, *step});
  }
  queue_.trim();
}

void Merger::close_steps(const Pass& pass) {
  gathered_ = gathered_.value_or(pass.ended + wait_);
  const bool all_known = expected_ != 0 ? contributors_.size() >= expected_
                                        : !contributors_.empty() && pass.began >= *gathered_;
  const std::int64_t reached_now = reached();
  const std::int64_t open = std::min(std::exchange(reached_before_, reached_now), reached_now);
  while (busy()) {
    const Point& first = queue_.sorted().front();
    const bool passed = all_known && first.step < open;
    const bool complete = expected_ != 0 && first.threads >= expected_;
    if (!passed && !complete) {
      break;
    }
    release_first();
  }
}

void Merger::mark() {
  queue_.sort();
  if (busy()) {
    marked_ = queue_.sorted().back().step;
  }
}

void Merger::release_marked() {
  queue_.sort();
  if (const auto step = std::exchange(marked_, std::nullopt)) {
    release_through(*step);
  }
}

void Merger::shed(std::size_t bytes) {
  queue_.sort();
  while (queue_.bytes() > bytes) {
    release_first();
  }
}

void Merger::restart() {
  shed(0);
  *this = Merger(reduce_, expected_, wait_, std::move(release_));
}

void Merger::release_through(std::int64_t step) {
  while (busy() && queue_.sorted().front().step <= step) {
    release_first();
  }
}

void Merger::release_first() {
  Point point = queue_.pop();
  released_ = point.step;
  // The step's deadlines are spent, so that it waits anew if it is reopened.
  while (!deadlines_.empty() && deadlines_.front().highest_step <= point.step &&
         (!busy() || queue_.sorted().front().step > point.step)) {
    deadlines_.pop_front();
  }
  const double folded = point.value;
  if (reduce_ == Reduce::mean) {
    point.value /= point.weight;
  }
  release_(point);
  if (reduce_ != Reduce::none) {
    point.value = folded;
    point.calls = 0;
    newest_ = std::move(point);
  }
}

}  // namespace ringscribe::detail
