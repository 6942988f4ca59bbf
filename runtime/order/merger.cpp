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

void Merger::bring_forward(std::uint32_t thread) {
  auto found = std::ranges::find(contributors_, thread, &Contributor::thread);
  if (found == contributors_.end()) {
    found = contributors_.insert(found, {thread, lowest_step});
  }
  std::iter_swap(contributors_.begin(), found);
}

bool Merger::reopen(std::int64_t step) {
  if (reduce_ == Reduce::none || step != released_) {
    return false;
  }
  if (newest_) {
    queue_.push(*std::move(newest_));
    newest_.reset();
  }
  return true;
}

template <class Due>
void Merger::release_while(Due due) {
  queue_.pop_while([&](Point& point) {
    if (!due(point)) {
      return false;
    }
    released_ = point.step;
    if (reduce_ == Reduce::none) {
      release_(point);
      return true;
    }
    const double total = point.value;
    point.value /= reduce_ == Reduce::mean ? point.weight : 1;
    release_(point);
    point.value = total;
    point.calls = 0;
    newest_ = std::move(point);
    return true;
  });
  // A released step's deadlines are spent, so that it waits anew if it is reopened.
  while (!deadlines_.empty() && (!busy() || deadlines_.front().highest_step < queue_.lowest())) {
    deadlines_.pop_front();
  }
}

void Merger::forget(std::uint32_t thread) {
  std::erase_if(contributors_, [thread](const Contributor& one) { return one.thread == thread; });
}

std::int64_t Merger::reached() const noexcept {
  return contributors_.empty() ? lowest_step
                               : std::ranges::min(contributors_, {}, &Contributor::step).step;
}

void Merger::settle(const Pass& pass) {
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
}

void Merger::close_steps(const Pass& pass) {
  gathered_ = gathered_.value_or(pass.ended + wait_);
  const bool all_known = expected_ != 0 ? contributors_.size() >= expected_
                                        : !contributors_.empty() && pass.began >= *gathered_;
  const std::int64_t reached_now = reached();
  const std::int64_t open = std::min(std::exchange(reached_before_, reached_now), reached_now);
  release_while([&](const Point& point) {
    return (all_known && point.step < open) || (expected_ != 0 && point.threads >= expected_);
  });
}

void Merger::mark() {
  if (busy()) {
    marked_ = queue_.highest();
  }
}

void Merger::release_marked() {
  if (const auto step = std::exchange(marked_, std::nullopt)) {
    release_through(*step);
  }
}

void Merger::release_down_to(std::size_t bytes) {
  release_while([&](const Point&) { return queue_.bytes() > bytes; });
}

void Merger::restart() {
  release_down_to(0);
  *this = Merger(reduce_, expected_, wait_, std::move(release_));
}

void Merger::release_through(std::int64_t step) {
  release_while([step](const Point& point) { return point.step <= step; });
}

}  // namespace ringscribe::detail
