#include <bit>
#include <span>

#include "enqueue/admit.hpp"
#include "enqueue/payload.hpp"
#include "ringscribe/detail/stamp.hpp"

namespace ringscribe::detail {

bool record_scalar(const Call& call, double value) {
  if (!reserve_slots(call, 1)) {
    return false;
  }
  call.lane->push(
      {call.slot.header, call.slot.stamp, call.slot.step, std::bit_cast<std::uint64_t>(value)});
  return true;
}

bool record_scalar(WriterHead* writer, std::string_view tag, double value, std::int64_t step) {
  Lane* const lane = writer != nullptr ? open_lane(writer, writer->direct_key) : nullptr;
  if (lane == nullptr) {
    const Call call = admit(writer, tag, Kind::scalar, step);
    return call && record_scalar(call, value);
  }
  WriterState& state = state_of(*writer);
  const Series& series = state.series.resolve(ThreadState::scoped(tag), Kind::scalar);
  lane->push({state.header(series.id), read_stamp(state.stamp_kind), step,
              std::bit_cast<std::uint64_t>(value)});
  return true;
}

ScalarGroup::ScalarGroup(WriterHead* writer, const Step& step) {
  if (is_open(writer)) {
    WriterState& state = state_of(*writer);
    call_ = {writer, &ThreadState::lane_to(state), nullptr, {state.header(0), 0, 0, 0}};
    admitted_ = pass_gate(state, {}, nullptr, step, call_.slot);
    first_ = ThreadState::get().group.size();
  }
}

ScalarGroup::ScalarGroup(const Call& admitted)
    : call_(admitted), admitted_(true), first_(ThreadState::get().group.size()) {}

ScalarGroup::~ScalarGroup() {
  if (admitted_) {
    thread_cache.state->group.resize(first_);
  }
}

void ScalarGroup::add(std::string_view tag, double value) {
  add_unscoped(ThreadState::scoped(tag), value);
}

void ScalarGroup::add_unscoped(std::string_view tag, double value) {
  if (!call_) {
    return;
  }
  WriterState& writer = state_of(call_);
  call_ = call_on(call_, writer.series.resolve(tag, Kind::scalar));
  if (!admitted_) {
    count_skip(writer, static_cast<CountedLane&>(*call_.lane), *call_.series);
    return;
  }
  Slot& slot = thread_cache.state->group.emplace_back(call_.slot);
  slot.header.kind = SlotKind::grouped;
  slot.value = std::bit_cast<std::uint64_t>(value);
}

bool ScalarGroup::record() {
  if (!admitted_ || thread_cache.state->group.size() == first_) {
    return false;
  }
  const auto slots = std::span(thread_cache.state->group).subspan(first_);
  slots.back().header.kind = SlotKind::scalar;
  ProducerRing& ring = ring_of(call_);
  if (slots.size() > ring.capacity() / 2) {
    const ArrayView block(slots.data(), DType::uint8, slots.size_bytes());
    return enqueue_payload(call_, {&block, 1}, nullptr);
  }
  if (!reserve_slots(call_, slots.size())) {
    return false;
  }
  // One bulk push publishes the whole group, so the executor never sees a part of it.
  ring.credit -= slots.size();
  call_.lane->accepted.add(1);
  ring.queue.push(slots.data(), slots.size());
  return true;
}

}  // namespace ringscribe::detail
