#include "route/distributions.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "os/fatal_signals.hpp"
#include "os/process.hpp"

namespace ringscribe::detail {
namespace {

constexpr double seconds_in_piece = 0.8;
constexpr double soonest_look = 0.001;

/// For values that were counted between two moments. Their rate goes by the steady clock, whatever
/// the system's has done meanwhile.
void set_times(Cell& cell, const ClockSample& began, const ClockSample& ended) {
  cell.time = ended.wall;
  cell.began = ended.wall - std::max(ended.steady - began.steady, 1e-6);
}

}  // namespace

Distributions::Entry::Entry(Series& of)
    : series(of), tallies(*of.distribution.load(std::memory_order_acquire)->tallies) {}

void Distributions::add(Series& series) {
  Entry& entry = entries_.emplace_back(series);
  begin_interval(entry, entry.tallies.began);
  timer_.by(std::min(entry.due, entry.piece_due));
  looks_.by(steady_seconds() + soonest_look);
}

void Distributions::add_stray(const Series& series, double value, std::uint64_t count) {
  const auto entry =
      std::ranges::find(entries_, &series, [](const Entry& one) { return &one.series; });
  if (entry != entries_.end()) {
    entry->gathered.add(value, count);
    entry->last_value = steady_seconds();
  }
}

/// A call reads no clock. So to know when a phase has ended, to within a hundredth of its length,
/// the executor looks for calls at a pace that slackens.
void Distributions::look_for_values() {
  double pause = never;
  for (Entry& entry : entries_) {
    if (entry.closed) {
      continue;
    }
    const bool used = entry.tallies.has_been_used();
    const double now = steady_seconds();
    const double first = entry.tallies.first_call();
    entry.last_value = used ? now : entry.last_value;
    pause =
        std::min(pause, first != never ? (now - first) / 100
                                       : std::min((now - entry.tallies.began.steady) / 100, 0.02));
  }
  looks_.at(steady_seconds() +
            std::max({pause, soonest_look, 1e-4 * static_cast<double>(entries_.size())}));
}

void Distributions::begin_interval(Entry& entry, const ClockSample& now) const {
  const double interval = entry.series.options->window.time.count();
  entry.began = now;
  entry.has_values = false;
  entry.piece_due = interval > 1 ? now.steady + seconds_in_piece : never;
  entry.position = std::max(position_at(now.wall), step_after(entry.position));
  if (logger_.in_job()) {
    entry.position = entry.series.options->window_of(0, now.wall);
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

void Distributions::end_due() {
  const double now = steady_seconds();
  for (Entry& entry : entries_) {
    if (!entry.closed && entry.ending == Cause::none &&
        now >= std::min(entry.due, entry.piece_due)) {
      entry.wanted = std::max(entry.wanted, now >= entry.due ? Cause::clock : Cause::piece);
    }
  }
  advance();
}

void Distributions::set_timer() {
  // A call cannot tell when it has left its buckets, since that would cost every call.
  const double next_look = steady_seconds() + 0.001;
  double due = never;
  for (const Entry& entry : entries_) {
    if (!entry.closed) {
      const bool busy = std::max(entry.ending, entry.wanted) != Cause::none;
      due = std::min(due, busy ? next_look : std::min(entry.due, entry.piece_due));
    }
  }
  timer_.at(due);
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
  bool needs_fence = false;
  for (Entry& entry : entries_) {
    finish_if_gathered(entry);
    if (entry.closed) {
      entry.wanted = Cause::none;
    } else if (entry.wanted != Cause::none && entry.ending == Cause::none) {
      needs_fence = entry.tallies.swap(entry.wanted == Cause::close) || needs_fence;
      const bool used = entry.tallies.has_been_used();
      entry.ended = sample_clocks();
      entry.last_value = used ? entry.ended.steady : entry.last_value;
      entry.ending = std::exchange(entry.wanted, Cause::none);
      swapped = true;
    }
  }
  if (needs_fence) {
    fence_all_threads();
  }
  if (swapped) {
    for (Entry& entry : entries_) {
      finish_if_gathered(entry);
    }
  }
  set_timer();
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
    write_span(entry);
    entry.closed = true;
  }
  entry.ending = Cause::none;
}

std::int64_t Distributions::step_now() {
  const auto of_writer = writer_.step.get();
  abandoned_step_ = of_writer == abandoned_step_ ? abandoned_step_ : std::nullopt;
  return std::max(first_step_, abandoned_step_ ? lowest_step : of_writer.value_or(lowest_step));
}

void Distributions::write_interval(Entry& entry) {
  Gathered gathered = std::exchange(entry.gathered, {});
  Cell& cell = gathered.totals;
  const bool has_news = cell.count != 0 || cell.non_finite != 0;
  entry.has_values = entry.has_values || has_news;
  entry.ever_had_values = entry.ever_had_values || has_news;
  entry.piece_due = std::max(entry.piece_due, entry.ended.steady + seconds_in_piece);
  const bool ends =
      entry.ending == Cause::clock || (entry.ending > Cause::clock && entry.has_values);
  if (!has_news && !ends) {
    return;
  }
  const ClockSample began = entry.tallies.after_warm_up(entry.began);
  const std::int64_t position = entry.position;
  // Before its first value, a run that goes on may not have its step yet.
  const bool too_early = !entry.ever_had_values && (continues_run_ || logger_.in_job());
  const bool shown =
      entry.has_values || (!too_early && entry.ended.steady - began.steady >=
                                             entry.series.options->window.time.count() / 2);
  if (ends) {
    begin_interval(entry, entry.ended);
  }
  if (!shown) {
    return;
  }
  entry.series.recorded.add(cell.count);
  entry.series.non_finite.add(cell.non_finite);
  cell.sum = static_cast<double>(gathered.sum);
  cell.weight = static_cast<double>(cell.count);
  cell.step = cell.last_step = step_now();
  set_times(cell, began, entry.ended);
  if (cell.count != 0) {
    const auto wall_time_of = [&](double steady) {
      return cell.time - (entry.ended.steady - steady);
    };
    cell.first_value = wall_time_of(std::max(entry.tallies.first_value(), restarted_at_));
    cell.last_value = std::clamp(wall_time_of(entry.last_value), cell.began, cell.time);
  }
  Batch batch;
  batch.push_back(position, std::move(cell));
  batch.open_from = entry.position;
  logger_.add_cells(entry.series, batch);
}

/// This gives a distribution a total even if it has had no interval.
void Distributions::write_span(Entry& entry) {
  // A process that only handed the distribution to its workers has no say in the job's rate.
  if (entry.ever_had_values || (!logger_.in_job() && !continues_run_)) {
    Cell span = no_cell();
    span.step = lowest_step;
    set_times(span, entry.tallies.after_warm_up(entry.tallies.began), entry.ended);
    Batch batch;
    batch.push_back(entry.position, std::move(span));
    logger_.add_cells(entry.series, batch);
  }
}

void Distributions::restart(std::int64_t step) {
  first_step_ = step;
  restarted_at_ = steady_seconds();
  abandoned_step_ = writer_.step.get();
}

}  // namespace ringscribe::detail
