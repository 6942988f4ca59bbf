#include "job/axes.hpp"

#include <algorithm>

#include "curve/event_sink.hpp"

namespace ringscribe::detail {
namespace {

using Traces = std::vector<std::pair<std::string_view, Trace*>>;

Moment moment_in(const Trace& trace, std::int64_t step) {
  const auto& points = trace.points();
  const auto at = std::ranges::lower_bound(points, step, {}, &Trace::Point::step);
  const Trace::Point& point = at != points.end() ? *at : points.back();
  return {point.time, point.step, points.back().step, points.front().time, at != points.end()};
}

/// The first point after `time`.
auto after(const Trace& trace, double time) {
  return std::ranges::find_if(trace.points(), [time](const auto& one) { return one.time > time; });
}

bool is_on_other_axis(const Trace& trace, std::int64_t step, const Moment& run) {
  const auto far_beyond = [](std::int64_t own, std::int64_t other) {
    return static_cast<double>(own) >= 1.5 * static_cast<double>(other);
  };
  const auto next = after(trace, run.time);
  return !(run.seldom && trace.dense()) && next != trace.points().begin() &&
         next[-1].step >= step && far_beyond(next[-1].step, run.step) &&
         far_beyond(trace.points().back().step, run.highest) &&
         trace.points().back().time >= run.began;
}

std::optional<Moment> moment_of_run(std::int64_t step, const Traces& traces) {
  const Trace* least = nullptr;
  for (const auto& [tag, trace] : traces) {
    const std::int64_t highest = trace->points().back().step;
    if (highest >= step / 2 && (least == nullptr || highest < least->points().back().step)) {
      least = trace;
    }
  }
  if (least == nullptr) {
    return std::nullopt;
  }
  // A tag that is seldom recorded may have got there long after the run.
  constexpr std::size_t often = 8;
  Moment probe = moment_in(*least, step);
  probe.seldom = least->points().size() < often;
  Moment first = probe;
  for (const auto& [tag, trace] : traces) {
    if (const Moment own = moment_in(*trace, step);
        own.reached && (!first.reached || own.time < first.time) &&
        static_cast<double>(own.step) < 1.5 * static_cast<double>(std::max(step, probe.step)) &&
        !is_on_other_axis(*trace, step, probe)) {
      first = {own.time, own.step, probe.highest, probe.began, true, probe.seldom};
    }
  }
  return first;
}

}  // namespace

void Trace::cut(std::int64_t step) {
  points_.erase(std::ranges::lower_bound(points_, step, {}, &Point::step), points_.end());
}

void Trace::thin() {
  std::size_t kept = 1;
  for (std::size_t i = 1; i < points_.size(); ++i) {
    if (i % 2 == 0 || i >= points_.size() / 2) {
      points_[kept++] = points_[i];
    }
  }
  points_.resize(kept);
}

Verdict judge_restart(std::int64_t step, const std::optional<Moment>& given, const Traces& traces) {
  Verdict verdict{step};
  if (step > 0) {
    verdict.moment = given ? given : moment_of_run(step, traces);
  }
  for (const auto& [tag, trace] : traces) {
    if (const auto& run = verdict.moment; run && is_on_other_axis(*trace, step, *run)) {
      const auto next = run->reached ? after(*trace, run->time) : trace->points().end();
      verdict.other_axes.emplace(
          tag, next != trace->points().end() ? next->step : step_after(next[-1].step));
    }
    trace->cut(verdict.cut_for(tag));
  }
  return verdict;
}

}  // namespace ringscribe::detail
