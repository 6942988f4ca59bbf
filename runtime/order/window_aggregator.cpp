#include "order/window_aggregator.hpp"

#include <algorithm>
#include <utility>

namespace ringscribe::detail {
namespace {

std::int64_t saturating_sum(std::int64_t step, std::int64_t more) noexcept {
  return std::min(step, std::numeric_limits<std::int64_t>::max() - more) + more;
}

}  // namespace

WindowAggregator::WindowAggregator(const TagOptions& options, WindowEvents events)
    : window_(options.window),
      replaces_(options.reduce != Reduce::none),
      tallied_(options.tallied != Tallied::no),
      events_(std::move(events)) {}

WindowAggregator::Open& WindowAggregator::window_for(const Point& point) {
  const std::int64_t steps = window_.steps;
  if (open_ && ((replaces_ && point.step == open_->latest_step) ||
                (steps != 0 ? point.step <= open_->last_step
                            : point.wall_time - open_->first_wall_time < window_.time.count()))) {
    return *open_;
  }
  close();
  // Windows of time can begin at one step, or at falling ones. Their events must still rise.
  Open& open = open_.emplace(Open{.step = std::max(point.step, next_step_),
                                  .first_wall_time = point.wall_time,
                                  .wall_time = point.wall_time});
  next_step_ = saturating_sum(open.step, 1);
  if (steps != 0) {
    const std::int64_t into = (open.step % steps) + (open.step % steps < 0 ? steps : 0);
    open.first_step = std::max(open.step, lowest_step + into) - into;
    open.last_step = saturating_sum(open.step, steps - 1 - into);
  } else {
    watch_ = Watch{open.step, point.step, open.step, point.wall_time};
  }
  return open;
}

bool WindowAggregator::add(const Point& point) {
  Open& open = window_for(point);
  if (open.latest_value && (!replaces_ || point.step != open.latest_step)) {
    open.totals.add(*open.latest_value, window_.percentiles);
  }
  open.latest_step = point.step;
  open.latest_value = point.value;
  open.wall_time = std::max(open.wall_time, point.wall_time);
  open.unwritten_calls += point.calls;
  open.changed = true;
  if (watch_) {
    watch_->highest = std::max(watch_->highest, point.step);
  }
  return point.step >= open.first_step;
}

void WindowAggregator::show(const Point& point, std::int64_t step, const WindowTotals& totals) {
  if (totals.count == 0 && !tallied_) {
    // It leaves its step to the next window that has values.
    events_.write({point.wall_time, std::max(step, next_step_), point.calls}, 0, totals);
    return;
  }
  if (std::exchange(key_, point.step) != point.step || !open_) {
    close();
    open_ = Open{.step = std::max(step, next_step_)};
    next_step_ = saturating_sum(open_->step, 1);
  }
  open_->totals = totals;
  open_->wall_time = point.wall_time;
  open_->unwritten_calls += point.calls;
  open_->changed = true;
}

bool WindowAggregator::has_waited(double now, double wait) {
  if (!open_ || !open_->changed) {
    return false;
  }
  const double since = open_->changed_since.value_or(now);
  open_->changed_since = since;
  return now - since >= wait;
}

void WindowAggregator::settle(double now, double wait) {
  if (std::exchange(went_back_, false)) {
    write();
  }
  if (window_.steps != 0) {
    write_after(now, wait);
  } else if (has_waited(now, window_.time.count())) {
    close();
  }
}

void WindowAggregator::write_after(double now, double wait) {
  if (has_waited(now, wait)) {
    write();
  }
}

std::optional<Point> WindowAggregator::write_idle(double now, bool expecting) {
  if (!watch_) {
    return std::nullopt;
  }
  Watch& watch = *watch_;
  const double length = window_.time.count();
  if (!watch.since) {
    watch.due = now + (2 * length);
  }
  const double since = watch.since.value_or(now);
  watch.since = since;
  if (expecting || (open_ && open_->changed)) {
    watch.due = std::max(watch.due, now + length);
  }
  if (now < watch.due) {
    return std::nullopt;
  }
  close();
  watch.due = now - watch.due < length ? watch.due + length : now + length;
  // Where the tag's steps do not rise, its windows are numbered, and so this one is too.
  if (watch.shown > watch.highest) {
    watch.previous = std::exchange(next_step_, saturating_sum(next_step_, 1));
  } else {
    // It takes the steps that the window has left free, or else the next, so no later one must
    // move.
    watch.previous = std::min(saturating_sum(watch.previous, 1),
                              std::max(watch.highest, saturating_sum(watch.shown, 1)));
  }
  const double wall_time = watch.wall_time + (now - since);
  events_.write({wall_time, watch.previous, 0}, 0, {});
  return Point{.step = watch.previous, .wall_time = wall_time, .calls = 0};
}

void WindowAggregator::write(bool complete) {
  if (!open_ || !open_->changed) {
    return;
  }
  Open& open = *open_;
  WindowTotals totals = open.totals;
  if (open.latest_value) {
    totals.add(*open.latest_value, window_.percentiles);
  }
  const bool full = window_.steps != 0 && !replaces_ && open.latest_step >= open.last_step;
  events_.marks().mark_next(open.step, !complete && !full);
  events_.write({open.wall_time, open.step, open.unwritten_calls},
                totals.sum / static_cast<double>(totals.count), totals);
  open.unwritten_calls = 0;
  open.changed = false;
  open.changed_since.reset();
}

void WindowAggregator::close() {
  write(true);
  open_.reset();
}

std::function<void()> WindowAggregator::checkpoint() {
  return [this, open = open_, next_step = next_step_] {
    write();  // No call is left uncounted.
    open_ = open;
    if (open_) {
      open_->unwritten_calls = 0;
    }
    next_step_ = next_step;
    went_back_ = true;
  };
}

void WindowAggregator::restart() {
  close();
  watch_.reset();
  next_step_ = lowest_step;
}

}  // namespace ringscribe::detail
