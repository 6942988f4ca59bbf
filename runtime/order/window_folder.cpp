#include "order/window_folder.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace ringscribe::detail {
namespace {

constexpr std::array window_suffixes{"", "/min", "/max", "/count", "/p50", "/p99", "/p99.9"};

std::int64_t saturating_sum(std::int64_t step, std::int64_t more) noexcept {
  return std::min(step, std::numeric_limits<std::int64_t>::max() - more) + more;
}

}  // namespace

WindowFolder::WindowFolder(const Window& window, const std::string& tag, bool exact,
                           EventSink& sink)
    : window_(window), sink_(sink) {
  for (std::size_t i = 0; i < (window.percentiles ? window_suffixes.size() : 4); ++i) {
    entries_.emplace_back(tag + window_suffixes[i], exact);
  }
}

bool WindowFolder::lies_beyond(const Point& point) const noexcept {
  return window_.steps != 0 ? point.step > last_step_
                            : point.wall_time - open_.first_wall_time >= window_.time.count();
}

void WindowFolder::add(const Point& point) {
  if (open_.count != 0 && lies_beyond(point)) {
    close();
  }
  if (open_.count == 0) {
    // Windows of time can begin at one step, or at falling ones. Their events must still rise.
    open_.step = std::max(point.step, next_step_);
    open_.first_wall_time = open_.wall_time = point.wall_time;
    next_step_ = saturating_sum(open_.step, 1);
    if (const std::int64_t steps = window_.steps; steps != 0) {
      const std::int64_t into = open_.step % steps;
      last_step_ = saturating_sum(open_.step, into < 0 ? -1 - into : steps - 1 - into);
    }
  }
  open_.wall_time = std::max(open_.wall_time, point.wall_time);
  open_.unwritten_calls += point.calls;
  open_.changed = true;
  ++open_.count;
  open_.sum += point.value;
  // A NaN shows in the mean, and leaves the others to show the rest.
  if (!std::isnan(point.value)) {
    open_.min = std::min(open_.min, point.value);
    open_.max = std::max(open_.max, point.value);
    if (window_.percentiles) {
      open_.quantiles.add(point.value);
    }
  }
}

void WindowFolder::settle(double now) {
  if (window_.steps == 0 && open_.count != 0) {
    open_.deadline = open_.deadline.value_or(now + window_.time.count());
    if (now >= *open_.deadline) {
      close();
    }
  }
}

void WindowFolder::write() {
  if (!open_.changed) {
    return;
  }
  const auto count = static_cast<double>(open_.count);
  const auto within = [this](double value) {
    return open_.min <= open_.max ? std::clamp(value, open_.min, open_.max) : open_.sum;
  };
  const std::array values{open_.sum / count,
                          within(open_.min),
                          within(open_.max),
                          count,
                          within(open_.quantiles.at(0.5)),
                          within(open_.quantiles.at(0.99)),
                          within(open_.quantiles.at(0.999))};
  EventHead head{open_.wall_time, open_.step, 0};
  for (const ScalarEntry& entry : entries_) {
    head.entries_size += entry.size();
  }
  char* out = head.write(sink_.append(head.event_size(), open_.unwritten_calls));
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    out = entries_[i].write(out, values[i]);
  }
  open_.unwritten_calls = 0;
  open_.changed = false;
}

void WindowFolder::close() {
  write();
  open_ = {};
}

void WindowFolder::restart() {
  close();
  next_step_ = lowest_step;
}

}  // namespace ringscribe::detail
