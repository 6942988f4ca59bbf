#pragma once

// The steps of a recording call that all kinds of summary share.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "enqueue/thread_state.hpp"
#include "enqueue/worker.hpp"
#include "enqueue/writer_state.hpp"
#include "ringscribe/detail/call.hpp"
#include "ringscribe/detail/scalar_calls.hpp"

namespace ringscribe::detail {

inline WriterState& state_of(const Call& call) noexcept {
  return static_cast<WriterState&>(*call.writer);
}

/// The writer that takes the calls on `writer`: itself, or its successor in a forked child. Null if
/// there is no writer, or it is closed, which it has warned of.
WriterState* open_state(WriterHead* writer) noexcept;

/// Begins a call on several series, and asks the rules once. `call` is set even if they do not
/// agree, so that skips can be counted, unless there is no open writer.
bool admit_several(WriterHead* writer, const Step& step, Call& call);

/// Begins a call whose rules are asked later, and which has no step yet. It takes its time from
/// `when`. `series` may be null. It gives no call if there is no open writer.
Call admit_unasked(WriterHead* writer, SeriesHead* series, const Step& when);

/// Asks the scope's rule, the writer's, the worker's and `rule` for a call that is only considered.
/// It reads the step only if a rule needs it. `writer` stands for `caller` in this process.
bool rules_agree(WriterHead& caller, WriterState& writer, const Step& step,
                 const Rule* rule = nullptr);
/// The same for what has no step. The rules that need one let it pass.
bool stepless_rules_agree(WriterHead& caller, WriterState& writer, const Rule* rule);
/// Whether those rules agree to every call, without being asked.
bool rules_always_agree(const WriterHead& caller, const Rule* rule) noexcept;

/// What can be told of a call without asking any rule.
enum class Glance : std::uint8_t { records, skipped, unknown };

/// `standing` covers all rules but the scope's. The thread must have a lane. A worker's gates
/// remember for the worker, behind a lock.
inline Glance glance_at(const InlineRule& standing, bool of_worker, std::int64_t step) noexcept {
  const unsigned flags = rule_flags(standing.flags);
  if (flags < InlineRule::must_ask) [[likely]] {
    return flags != 0 && is_kept_off(flags, standing, step) ? Glance::skipped : Glance::records;
  }
  const ThreadCache& cache = thread_cache;
  const InlineRule& first = cache.inline_rule.flags != 0 ? cache.inline_rule : standing;
  return flags == InlineRule::by_gate && !of_worker && cache.state->gate_keeps_off(first, step)
             ? Glance::skipped
             : Glance::unknown;
}

/// The same for a call on a handle. It counts one that is skipped.
inline Glance glance_at(const ScalarTarget& target, const Step& step) noexcept {
  if (!StepAccess::plain(step) || !has_lane(target.key) ||
      target.run->closed.load(std::memory_order_relaxed)) [[unlikely]] {
    return Glance::unknown;
  }
  const Glance glance =
      glance_at(target.inline_rule, target.header.worker() != 0, StepAccess::number(step));
  return glance != Glance::skipped || lane_of(target.key).skip(target.header.series())
             ? glance
             : Glance::unknown;
}

/// The call of such a handle, when a glance has shown that it records.
inline Call call_now(const ScalarTarget& target, std::int64_t step) noexcept {
  return {target.run,
          &lane_of(target.key),
          static_cast<Series*>(target.series),
          {target.header, read_stamp(target.header.stamp_kind()), step, 0}};
}

/// The step that a call would have, if any.
std::optional<std::int64_t> find_step(WriterHead& caller, WriterState& writer, const Step& step);

/// An admitted call, turned to another series of its writer.
inline Call call_on(Call call, Series& series) noexcept {
  call.series = &series;
  call.slot.header.set_series(series.header.series());
  return call;
}

/// Gives another series of the same caller the outcome of a call, without asking the rules again.
Call admit_beside(const Call& call, WriterHead* caller, SeriesHead* series);

/// Tells the call's series who records it. It must come before the call's slots are pushed.
inline void note_user(const Call& call) noexcept {
  call.series->note_user(call.lane->ring->serial);
  if (call.slot.header.worker() != 0) {
    call.series->note_worker(call.slot.header.worker());
  }
}

void count_skip(WriterState& writer, CountedLane& lane, const Series& series,
                std::uint64_t calls = 1);

inline bool may_wait(const WriterState& writer) noexcept {
  return writer.options.overflow == Overflow::block && !on_runtime_thread();
}

/// Counts the call as dropped, and returns false.
inline bool drop(const Call& call, std::uint64_t calls = 1) noexcept {
  static_cast<CountedLane*>(call.lane)->dropped.add(calls);
  return false;
}

inline ProducerRing& ring_of(const Call& call) noexcept {
  return *static_cast<ProducerRing*>(call.lane->ring);
}

/// Adds the time that it lives to the writer's `blocked_seconds`.
class CountedWait {
 public:
  explicit CountedWait(WriterState& writer) noexcept : writer_(writer) {}
  ~CountedWait();
  CountedWait(const CountedWait&) = delete;
  CountedWait& operator=(const CountedWait&) = delete;

 private:
  WriterState& writer_;
  double began_ = steady_seconds();
};

/// For `reserve_slots`. False if there is no room, and the caller may not wait.
bool find_room(WriterState& writer, ProducerRing& ring, std::size_t slots);

/// Gets credit for `slots` pushes under the writer's overflow policy, or drops the call.
inline bool reserve_slots(const Call& call, std::size_t slots, std::uint64_t calls = 1) {
  ProducerRing& ring = ring_of(call);
  WriterState& writer = state_of(call);
  return (ring.credit >= slots && !writer.backlog.full()) || find_room(writer, ring, slots) ||
         drop(call, calls);
}

/// One bulk push publishes all of a call's slots, so the executor never sees a part of them.
template <class Slots>
bool push_together(const Call& call, const Slots& slots) {
  if (!reserve_slots(call, slots.size()) || !call.lane->accept(*call.writer)) {
    return false;
  }
  ProducerRing& ring = ring_of(call);
  ring.credit -= slots.size();
  ring.queue.push(slots.begin(), slots.end());
  return true;
}

}  // namespace ringscribe::detail
