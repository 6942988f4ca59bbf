#include "route/rate_watch.hpp"

#include <algorithm>
#include <limits>
#include <mutex>
#include <utility>

namespace ringscribe::detail {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;

/// When the series' meters will have stalled for one more interval, unless they are called.
double stall_due(const Series& series) {
  const RateCount& count = *series.rate_count.load();
  const double interval = series.rate_interval.load(relaxed);
  // A loop whose every step is longer than the interval has not stalled between its steps, and
  // neither has a thread that waits for its turn on a core, or a process that is ending.
  const double patience = std::max({interval, 2 * count.gap.load(relaxed), 0.2});
  return std::max(count.latest_add.load(relaxed) + patience, count.since.load(relaxed) + interval);
}

}  // namespace

void RateWatch::show_stalls() {
  const double now = steady_seconds();
  double due = never;
  for (Series* const series : watched_) {
    const double interval = series->rate_interval.load(relaxed);
    // With no interval each call records, and there is nothing to be empty.
    if (interval > 0) {
      show_stall(*series, now);
      due = std::min(due, std::clamp(stall_due(*series), now + std::max(interval / 8, 0.001),
                                     now + std::max(interval, 0.001)));
    }
  }
  timer_.at(due);
}

void RateWatch::show_stall(Series& series, double now) {
  RateCount& count = *series.rate_count.load();
  // The lock is tried only in a stall, so that it never makes a call put off its record.
  if (!count.wants_records() || now < stall_due(series)) {
    return;
  }
  const std::unique_lock lock(count.recording, std::try_to_lock);
  const double latest_add = count.latest_add.load(relaxed);
  if (!lock || latest_add > now || now < stall_due(series)) {
    return;
  }
  const double interval = series.rate_interval.load(relaxed);
  if (count.items.load(relaxed) != 0) {
    record(series, std::max(latest_add, count.since.load(relaxed) + interval));
  }
  // The intervals that have passed while it waited get their zeros too, or the first few do.
  for (int left = 16; now >= count.since.load(relaxed) + interval; --left) {
    record(series, left != 0 ? count.since.load(relaxed) + interval : now);
  }
}

void RateWatch::record(Series& series, double end) {
  RateCount& count = *series.rate_count.load();
  const std::int64_t latest = count.step.load(relaxed);
  const double rate = count.take_rate(end);
  // A zero takes the next step, and so does a rest that would replace the record of its own.
  const bool beside = (rate == 0 ? count.shown_step.has_value() : count.shown_step == latest) &&
                      latest != std::numeric_limits<std::int64_t>::max();
  count.shown_step = latest;
  const ClockSample now = sample_clocks();
  logger_.add_rate(series, latest + (beside ? 1 : 0), now.wall - (now.steady - end), rate, 0);
}

void RateWatch::restart() {
  for (const Series* const series : watched_) {
    RateCount& count = *series->rate_count.load();
    count.has_step.store(false, relaxed);
    if (const std::unique_lock lock(count.recording, std::try_to_lock); lock) {
      count.shown_step.reset();
    }
  }
}

void RateWatch::close() {
  for (Series* const series : std::exchange(watched_, {})) {
    RateCount& count = *series->rate_count.load();
    const std::unique_lock lock(count.recording, std::try_to_lock);
    if (lock && count.wants_records() && !count.shown_step) {
      record(*series, steady_seconds());
    }
  }
}

}  // namespace ringscribe::detail
