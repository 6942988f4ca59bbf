#include "summaries/scalar.hpp"

#include <array>
#include <bit>
#include <span>
#include <vector>

#include "enqueue/admit.hpp"
#include "enqueue/payload.hpp"

namespace ringscribe::detail {
namespace {

/// One bulk push publishes all of a call's slots, so the executor never sees a part of them.
bool push_together(const Call& call, std::span<const Slot> slots) {
  if (!reserve_slots(call, slots.size()) || !call.lane->accept(*call.writer)) {
    return false;
  }
  ProducerRing& ring = ring_of(call);
  ring.credit -= slots.size();

  ring.queue.push(slots.data(), slots.size());
  return true;
}

[[gnu::noinline]] SeriesHead& look_up(WriterHead& caller, Lane& lane, std::string_view tag) {
  Series& series = state_of(caller).series.resolve(ThreadState::scoped(&caller, tag), Kind::scalar);
  series.note_user(lane.ring->serial);
  lane.scalar_tags.correct(series);
  return series;
}

}  // namespace

bool record_weighted(const Call& call, double value, double weight) {
  if (!call.series->options || call.series->options->reduce != Reduce::mean) {
    refuse(call, "a weight needs a series with Reduce::mean");
  }
  return record_mean(call, value, weight);
}

bool record_mean(const Call& call, double value, double weight) {
  note_user(call);
  std::array slots{call.slot, call.slot};
  slots[0].header.set_kind(SlotKind::weight);
  slots[0].value = std::bit_cast<std::uint64_t>(weight);
  slots[1].value = std::bit_cast<std::uint64_t>(value);
  return push_together(call, slots);
}

bool record_scalar(const Call& call, double value) {
  if (!reserve_slots(call, 1)) {
    return false;
  }
  note_user(call);
  return call.lane->push(*call.writer, {call.slot.header, call.slot.stamp, call.slot.step,
                                        std::bit_cast<std::uint64_t>(value)});
}

const SeriesHead& look_up_scalar(WriterHead& writer, Lane& lane, std::string_view tag) {
  return look_up(writer, lane, tag);
}

bool record_at(WriterHead* writer, std::string_view tag, double value, std::int64_t step) {
  if (Worker* const worker = worker_of(writer)) {
    WriterState& run = worker->run;
    if (const auto [lane, kept_off] = find_fast_path(&run, run.key, worker->inline_rule, step);
        lane != nullptr && !kept_off) [[likely]] {
      TagPredictor& tags = lane->scalar_tags;
      SeriesHead& series = !thread_cache.has_name_prefix && tags.has_guess() &&
                                   worker->makes_tag(tags.guess().tag, tag)
                               ? tags.accept()
                               : look_up(*worker, *lane, tag);
      SlotHeader header = series.header;
      header.set_worker(worker->in(run).place);
      series.note_worker(header.worker());
      return lane->push_scalar(run, header, value, step);
    }
  }
  const Call call = admit_at(writer, tag, step);
  return call && record_scalar(call, value);
}

bool skip_scalar(WriterHead& writer, Lane& lane, std::string_view tag) {
  return !writer.closed.load(std::memory_order_relaxed) &&
         lane.skip(
             state_of(writer).series.resolve(ThreadState::scoped(&writer, tag), Kind::scalar).id());
}

ScalarGroup::ScalarGroup(WriterHead* writer, const Step& step)
    : caller_(writer),
      admitted_(admit_several(writer, step, call_)),
      first_(admitted_ ? ThreadState::get().group.size() : 0) {}

ScalarGroup::ScalarGroup(const Call& admitted)
    : call_(admitted), admitted_(true), first_(ThreadState::get().group.size()) {}

ScalarGroup::~ScalarGroup() {
  if (admitted_) {
    thread_cache.state->group.resize(first_);
  }
}

void ScalarGroup::add(std::string_view tag, double value) {
  add_unscoped(ThreadState::scoped(caller_, tag), value);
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
  note_user(call_);
  Slot& slot = thread_cache.state->group.emplace_back(call_.slot);
  slot.header.set_kind(SlotKind::grouped);
  slot.value = std::bit_cast<std::uint64_t>(value);
}

bool ScalarGroup::record() {
  if (!admitted_ || thread_cache.state->group.size() == first_) {
    return false;
  }
  // Code that runs during a wait may record, which can move the thread's buffer.
  const auto slots = [this] { return std::span(thread_cache.state->group).subspan(first_); };
  slots().back().header.set_kind(SlotKind::scalar);
  if (slots().size() > ring_of(call_).capacity() / 2) {
    const std::vector<Slot> copy(slots().begin(), slots().end());
    const ArrayView block(copy.data(), DType::uint8, slots().size_bytes());
    return enqueue_payload(call_, {&block, 1}, nullptr);
  }
  return reserve_slots(call_, slots().size()) && push_together(call_, slots());
}

}  // namespace ringscribe::detail
