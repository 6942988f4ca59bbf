#include "ringscribe/training/throughput.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "enqueue/admit.hpp"
#include "os/clock.hpp"
#include "os/process.hpp"
#include "os/waiting.hpp"

namespace ringscribe {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;

bool adds_up(const detail::SeriesHead* series) {
  if (series == nullptr) {
    return false;
  }
  const detail::TagOptions* const options =
      static_cast<const detail::Series*>(series)->options.get();
  return options == nullptr || (options->reduce == Reduce::sum && !options->per_thread &&
                                !options->windowed() && !options->spread);
}

detail::RateCount& count_of(detail::WriterState& writer, detail::Series& series, double interval) {
  detail::RateCount* known = series.rate_count.load();
  if (known == nullptr) {
    series.rate_interval.store(interval, relaxed);
    auto made = std::make_unique<detail::RateCount>();
    if (series.rate_count.compare_exchange_strong(known, made.get())) {
      known = made.release();
      // A forked child leaves the locks of its parent's writer alone.
      if (writer.succession == nullptr) {
        writer.watch_list.add_rate(series);
        writer.request(detail::Request::watch);
      }
    }
  }
  return *known;
}

/// Notes what the runtime needs to make a record by itself, and returns the call's step. That has
/// been read, if the count had none yet.
Step note_call(detail::RateCount& count, const detail::ScalarTarget& target,
               detail::WriterState& writer, const Step& given) {
  const unsigned flags = detail::rule_flags(target.inline_rule.flags);
  // A rule that must be asked keeps the answer that it last gave.
  if ((flags & detail::InlineRule::off) != 0 || flags < detail::InlineRule::must_ask) {
    count.muted.store((flags & detail::InlineRule::off) != 0, relaxed);
  }
  if (!detail::StepAccess::plain(given) &&
      (count.has_step.load(relaxed) || count.muted.load(relaxed))) {
    return given;
  }
  const auto step = detail::find_step(*target.writer, writer, given);
  if (!step) {
    return given;
  }
  count.step.store(*step, relaxed);
  count.has_step.store(true, relaxed);
  const auto wall_time = given.wall_time();
  return wall_time ? Step(*step).at(*wall_time) : Step(*step);
}

double checked(std::chrono::duration<double> interval) {
  if (!(interval.count() >= 0)) {
    throw std::invalid_argument("ringscribe: a rate meter's interval cannot be negative");
  }
  return interval.count();
}

}  // namespace

RateMeter::RateMeter(const ScalarSeries& series, std::chrono::duration<double> interval)
    : series_(series),
      interval_(checked(interval)),
      own_(adds_up(series.target_.series) ? nullptr : std::make_unique<detail::RateCount>()),
      count_(own_ ? own_.get()
                  : &count_of(detail::state_of(*series.target_.run),
                              static_cast<detail::Series&>(*series.target_.series), interval_)) {
  if (count_->meters++ == 0) {
    count_->items.store(0, relaxed);
    count_->gap.store(0, relaxed);
    count_->since.store(detail::steady_seconds(), relaxed);
  }
}

RateMeter::~RateMeter() {
  const detail::ScalarTarget& target = series_.target_;
  if (--count_->meters != 0 || target.run == nullptr || target.run->closed.load(relaxed)) {
    return;
  }
  const std::unique_lock lock(count_->recording, std::try_to_lock);
  const bool too_short = lock && count_->wants_records() && !count_->shown_step;
  count_->latest_add.store(detail::never, relaxed);
  count_->has_step.store(false, relaxed);
  if (lock) {
    count_->shown_step.reset();
  }
  try {
    const detail::UninterruptedWaits uninterrupted;
    if (detail::Call call = too_short
                                ? detail::admit_unasked(target.writer.get(), target.series, {})
                                : detail::Call()) {
      call.slot.step = count_->step.load(relaxed);
      detail::record_scalar(call, count_->take_rate(detail::steady_seconds()));
    }
  } catch (const std::exception& error) {
    detail::print_diagnostic(error.what());
  }
}

bool RateMeter::add(std::uint64_t items, const Step& step) {
  const detail::ScalarTarget& target = series_.target_;
  detail::WriterState* const writer = detail::open_state(target.writer.get());
  if (writer == nullptr) {
    return false;
  }
  // A forked child counts its own items, and not those that its parent had yet to record.
  detail::RateCount& count =
      own_ || writer == target.run
          ? *count_
          : count_of(*writer, writer->series.resolve(target.series->tag, Kind::scalar), interval_);
  count.items.fetch_add(items, relaxed);
  const double now = detail::steady_seconds();
  const double before = count.latest_add.load(relaxed);
  const double gap = now - (before != detail::never ? before : count.since.load(relaxed));
  count.gap.store(std::max(gap, count.gap.load(relaxed)), relaxed);
  count.latest_add.store(now, relaxed);
  const Step when = note_call(count, target, *writer, step);
  const auto due = [&] { return now - count.since.load(relaxed) > interval_; };
  if (!due()) {
    return false;
  }
  const std::unique_lock lock(count.recording, std::try_to_lock);
  if (!lock || !due()) {  // Again, since another thread may just have recorded.
    return false;
  }
  const detail::Call call = target.admit(when);
  if (call || detail::rule_flags(target.inline_rule.flags) >= detail::InlineRule::must_ask) {
    count.muted.store(!call, relaxed);
  }
  if (!call) {
    return false;
  }
  count.gap.store(gap, relaxed);
  count.shown_step = call.slot.step;
  count.step.store(call.slot.step, relaxed);
  return detail::record_scalar(call, count.take_rate(now));
}

}  // namespace ringscribe
