#pragma once

// The steps of a recording call that all kinds of summary share.

#include <cstddef>
#include <string_view>

#include "enqueue/thread_state.hpp"
#include "enqueue/worker.hpp"
#include "enqueue/writer_state.hpp"
#include "ringscribe/detail/call.hpp"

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

/// Asks the scope's rule and the writer's for a call that is only considered.
/// It reads the step only if a rule needs it. `writer` stands for `caller` in this process.
bool rules_agree(WriterHead& caller, WriterState& writer, const Step& step);

/// An admitted call, turned to another series of its writer.
inline Call call_on(Call call, Series& series) noexcept {
  call.series = &series;
  call.slot.header.set_series(series.header.series());
  return call;
}

/// Tells the call's series who records it. It must come before the call's slots are pushed.
inline void note_user(const Call& call) noexcept {
  call.series->note_user(call.lane->ring->serial);
  if (call.slot.header.worker() != 0) {
    call.series->note_worker(call.slot.header.worker());
  }
}

void count_skip(WriterState& writer, CountedLane& lane, const Series& series);

inline bool may_wait(const WriterState& writer) noexcept {
  return writer.options.overflow == Overflow::block && !on_runtime_thread();
}

/// Counts the call as dropped, and returns false.
inline bool drop(const Call& call) noexcept {
  static_cast<CountedLane*>(call.lane)->dropped.add(1);
  return false;
}

inline ProducerRing& ring_of(const Call& call) noexcept {
  return *static_cast<ProducerRing*>(call.lane->ring);
}

/// Gets credit for `slots` pushes under the writer's overflow policy, or drops the call.
inline bool reserve_slots(const Call& call, std::size_t slots) {
  ProducerRing& ring = ring_of(call);
  return ring.credit >= slots || ring.reserve(slots, may_wait(state_of(call))) || drop(call);
}

}  // namespace ringscribe::detail
