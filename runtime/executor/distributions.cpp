#include "executor/distributions.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "os/fatal_signals.hpp"
#include "os/process.hpp"

namespace ringscribe::detail {
namespace {

Declaration declaration_of_total(const Series& series) {
  // One window that holds every step, so that a job's totals meet in it.
  return {total_tag(series.tag),
          Kind::scalar,
          {.window = {.steps = std::numeric_limits<std::int64_t>::max()},
           .tallied = Tallied::in_total,
           .quantiles = series.options->quantiles}};
}

bool has_values(const Gathered& gathered) noexcept {
  return gathered.totals.count != 0 || gathered.totals.non_finite != 0;
}

/// Writes values that were counted between two moments, as of `wall_time`.
void write_gathered(Curve& curve, Gathered& gathered, std::int64_t step, const ClockSample& began,
                    const ClockSample& ended, double wall_time) {
  WindowTotals& totals = gathered.totals;
  totals.sum = static_cast<double>(gathered.sum);
  // The rate goes by the steady clock, whatever the system's has done meanwhile.
  totals.began = std::min(began.wall, wall_time - 1e-6);
  totals.timed_count = static_cast<double>(totals.count) * (wall_time - totals.began) /
                       std::max(ended.steady - began.steady, 1e-9);
  curve.add_tallied({.step = step, .wall_time = wall_time, .calls = 0}, totals);
}

}  // namespace

Distributions::Entry::Entry(Series& of, const CurveContext& context)
    : series(of),
      tallies(*of.distribution.load(std::memory_order_acquire)->tallies),
      intervals(context, {of.tag, Kind::scalar, *of.options}, nullptr),
      total(context, declaration_of_total(of), nullptr) {}

void Distributions::add(Series& series) {
  Entry& entry = entries_.emplace_back(series, context_);
  entry.next_step = first_step_;
  begin_interval(entry, entry.tallies.began);
}

void Distributions::begin_interval(Entry& entry, const ClockSample& now) const {
  const double interval = entry.series.options->window.time.count();
  entry.began = now;
  if (context_.shares != nullptr) {
    // A job's intervals end together, just after each multiple of their length.
    entry.due = now.steady + (interval - std::fmod(now.wall, interval)) + 1e-4;
  } else {
    // On a grid, so that many distributions share their wake-ups, and a late one is made up for.
    const double grain = interval / 64;
    const bool on_time = now.steady >= entry.due && now.steady - entry.due < interval / 2;
    entry.due =
        on_time ? entry.due + interval : std::round((now.steady + interval) / grain) * grain;
  }
}

double Distributions::tick(double now) {
  bool any = false;
  for (Entry& entry : entries_) {
    if (!entry.closed && entry.ending == Cause::none && now >= entry.due) {
      entry.wanted = std::max(entry.wanted, Cause::clock);
      any = true;
    }
  }
  if (any) {
    advance();
  }
  double due = never;
  for (const Entry& entry : entries_) {
    due = entry.closed ? due : std::min(due, entry.ending != Cause::none ? now + 0.001 : entry.due);
  }
  return due;
}

void Distributions::flush(std::function<void()> then) { want(Cause::flush, std::move(then)); }

void Distributions::close(std::function<void()> then) { want(Cause::close, std::move(then)); }

void Distributions::want(Cause cause, std::function<void()> then) {
  for (Entry& entry : entries_) {
    entry.wanted = std::max(entry.wanted, cause);
  }
  waiting_.push_back(std::move(then));
  advance();
}

void Distributions::advance() {
  bool swapped = false;
  for (Entry& entry : entries_) {
    finish_if_gathered(entry);
    if (entry.closed) {
      entry.wanted = Cause::none;
    } else if (entry.wanted != Cause::none && entry.ending == Cause::none) {
      entry.tallies.swap(entry.wanted == Cause::close);
      entry.ended = sample_clocks();
      entry.ending = std::exchange(entry.wanted, Cause::none);
      ++ending_;
      swapped = true;
    }
  }
  if (swapped) {
    fence_all_threads();
    for (Entry& entry : entries_) {
      finish_if_gathered(entry);
    }
  }
  if (std::ranges::none_of(entries_, [](const Entry& entry) {
        return !entry.closed && std::max(entry.wanted, entry.ending) >= Cause::flush;
      })) {
    for (const auto& then : std::exchange(waiting_, {})) {
      then();
    }
  }
}

void Distributions::finish_if_gathered(Entry& entry) {
  if (entry.ending == Cause::none) {
    return;
  }
  // A thread that takes longer is in a signal handler or a debugger. Its values are left to a later
  // interval, if there is one.
  const double patience = process_is_dying() ? 0.05 : 2;
  const bool overdue = steady_seconds() - entry.ended.steady >= patience;
  if (!entry.tallies.gather(entry.gathered, overdue && entry.ending == Cause::close) && !overdue) {
    return;
  }
  write_interval(entry);
  if (entry.ending == Cause::close) {
    write_total(entry);
    entry.closed = true;
  }
  entry.ending = Cause::none;
  --ending_;
}

void Distributions::write_interval(Entry& entry) {
  Gathered gathered = std::exchange(entry.gathered, {});
  const double interval = entry.series.options->window.time.count();
  const bool idle = !has_values(gathered);
  if (idle && entry.ending != Cause::clock) {
    return;
  }
  const ClockSample began = entry.tallies.after_warm_up(entry.began);
  begin_interval(entry, entry.ended);
  // Before its first value, a run that goes on may not have its step yet, and must not go back.
  const bool too_early =
      !has_values(entry.whole_run) && (continues_run_ || context_.shares != nullptr);
  if (idle && (too_early || entry.ended.steady - began.steady < interval / 2)) {
    return;
  }
  entry.series.recorded.add(gathered.totals.count);
  entry.series.non_finite.add(gathered.totals.non_finite);
  entry.whole_run.add(gathered);
  const auto of_writer = writer_.step.get();
  abandoned_step_ = of_writer == abandoned_step_ ? abandoned_step_ : std::nullopt;
  const std::int64_t step =
      std::max(entry.next_step, abandoned_step_ ? lowest_step : of_writer.value_or(lowest_step));
  entry.next_step = std::min(step, std::numeric_limits<std::int64_t>::max() - 1) + 1;
  // A job matches intervals by their times, so each must lie in the one that it began in.
  const double latest =
      context_.shares != nullptr
          ? std::max(began.wall, ((std::floor(began.wall / interval) + 1) * interval) - 1e-5)
          : never;
  write_gathered(entry.intervals, gathered, step, began, entry.ended,
                 std::min(entry.ended.wall, latest));
}

void Distributions::write_total(Entry& entry) const {
  // A process that only handed the distribution to its workers has no say in the job's rate.
  if (has_values(entry.whole_run) || context_.shares == nullptr) {
    write_gathered(entry.total, entry.whole_run, 0,
                   entry.tallies.after_warm_up(entry.tallies.began), entry.ended, entry.ended.wall);
  }
}

void Distributions::restart(std::int64_t step) {
  first_step_ = step;
  abandoned_step_ = writer_.step.get();
  for (Entry& entry : entries_) {
    entry.intervals.restart();
    entry.next_step = step;
  }
}

}  // namespace ringscribe::detail
