#include "order/window_aggregator.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace ringscribe::detail {
namespace {

constexpr std::array window_suffixes{"", "/min", "/max", "/count", "/p50", "/p99", "/p99.9"};

std::int64_t saturating_sum(std::int64_t step, std::int64_t more) noexcept {
  return std::min(step, std::numeric_limits<std::int64_t>::max() - more) + more;
}

}  // namespace

WindowAggregator::WindowAggregator(const TagOptions& options, const std::string& tag, bool exact,
                                   EventSink& sink)
    : window_(options.window), replaces_(options.reduce != Reduce::none), sink_(sink) {
  for (std::size_t i = 0; i < (window_.percentiles ? window_suffixes.size() : 4); ++i) {
    entries_.emplace_back(tag + window_suffixes[i], exact);
  }
}

void WindowTotals::add(double value, bool percentiles) {
  ++count;
  sum += value;
  // A NaN shows in the mean, and leaves the others to show the rest.
  if (!std::isnan(value)) {
    min = std::min(min, value);
    max = std::max(max, value);
    if (percentiles) {
      quantiles.add(value);
    }
  }
}

void WindowTotals::add(const WindowTotals& other) {
  count += other.count;
  sum += other.sum;
  min = std::min(min, other.min);
  max = std::max(max, other.max);
  other.quantiles.for_each_cell(
      [this](std::uint32_t cell, std::uint64_t values) { quantiles.add_cell(cell, values); });
}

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
  return point.step >= open.first_step;
}

void WindowAggregator::show(const Point& point, std::int64_t step, const WindowTotals& totals) {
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

void WindowAggregator::write() {
  if (!open_ || !open_->changed) {
    return;
  }
  Open& open = *open_;
  WindowTotals totals = open.totals;
  if (open.latest_value) {
    totals.add(*open.latest_value, window_.percentiles);
  }
  const auto count = static_cast<double>(totals.count);
  const auto within = [&totals](double value) {
    return totals.min <= totals.max ? std::clamp(value, totals.min, totals.max) : totals.sum;
  };
  const std::array values{totals.sum / count,
                          within(totals.min),
                          within(totals.max),
                          count,
                          within(totals.quantiles.at(0.5)),
                          within(totals.quantiles.at(0.99)),
                          within(totals.quantiles.at(0.999))};
  EventHead head{open.wall_time, open.step, 0};
  for (const ScalarEntry& entry : entries_) {
    head.entries_size += entry.size();
  }
  char* out = head.write(sink_.append(head.event_size(), open.unwritten_calls));
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    out = entries_[i].write(out, values[i]);
  }
  open.unwritten_calls = 0;
  open.changed = false;
  open.changed_since.reset();
}

void WindowAggregator::close() {
  write();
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
  next_step_ = lowest_step;
}

}  // namespace ringscribe::detail
