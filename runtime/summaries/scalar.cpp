#include "summaries/scalar.hpp"

#include <array>
#include <bit>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "enqueue/admit.hpp"
#include "enqueue/non_finite.hpp"
#include "enqueue/payload.hpp"
#include "enqueue/push_cargo.hpp"
#include "ringscribe/detail/scalar_calls.hpp"

namespace ringscribe::detail {
namespace {

bool takes_weights(const Series& series) noexcept {
  return series.options && series.options->reduce == Reduce::mean;
}

void check_takes_weights(const Call& call) {
  if (!takes_weights(*call.series)) {
    refuse(call, "a weight needs a series whose option `reduce` is the mean");
  }
}

/// Returns `pushed`.
bool note_value(const Call& call, double value, bool pushed) noexcept {
  if (pushed && is_non_finite(std::bit_cast<std::uint64_t>(value))) [[unlikely]] {
    note_non_finite(*call.writer, *call.series);
  }
  return pushed;
}

[[gnu::noinline]] bool admit_and_record(WriterHead* writer, std::string_view tag, double value,
                                        std::int64_t step) {
  const Call call = admit_at(writer, tag, step);
  return call && record_scalar(call, value);
}

[[gnu::noinline]] bool admit_and_record(const ScalarTarget& target, double value,
                                        std::int64_t step) {
  const Call call = admit_at(target.writer.get(), target.series, target.rule.get(), step);
  return call && record_scalar(call, value);
}

[[gnu::noinline]] bool admit_and_record(const ScalarTarget& target, double value, double weight,
                                        const Step& step) {
  const Call call = target.admit(step);
  return call && record_weighted(call, value, weight);
}

/// The series of the tag that a call gives, if that is the guess.
[[gnu::always_inline]] inline SeriesHead* confirm(TagPredictor& tags, const WriterHead& caller,
                                                  std::string_view tag) {
  if (!tags.has_guess()) {
    return nullptr;
  }
  const auto& guess = static_cast<const Series&>(tags.guess());
  const Worker* const worker = worker_of(&caller);
  bool right = false;
  if (!thread_cache.has_name_prefix) [[likely]] {
    right = worker != nullptr ? worker->makes_tag(guess, tag) : guess.has_tag(tag);
  } else {
    const std::string_view whole = guess.tag;
    const std::string_view outer = worker != nullptr ? worker->prefix : std::string_view();
    const std::string_view scopes = thread_cache.state->scopes.prefix();
    right = whole.size() == outer.size() + scopes.size() + tag.size() && whole.starts_with(outer) &&
            whole.substr(outer.size()).starts_with(scopes) && whole.ends_with(tag);
  }
  return right ? &tags.accept() : nullptr;
}

[[gnu::noinline]] SeriesHead& look_up_skipped(WriterHead& caller, Lane& lane,
                                              std::string_view tag) {
  Series& series = state_of(caller).series.resolve(ThreadState::scoped(&caller, tag), Kind::scalar);
  lane.skipped_tags.correct(series);
  if (const Worker* const worker = worker_of(&caller)) {
    worker->note_tag(series);
  }
  return series;
}

[[gnu::noinline]] SeriesHead& look_up(WriterHead& caller, Lane& lane, std::string_view tag) {
  Series& series = state_of(caller).series.resolve(ThreadState::scoped(&caller, tag), Kind::scalar);
  series.note_user(lane.ring->serial);
  lane.scalar_tags.correct(series);
  if (const Worker* const worker = worker_of(&caller)) {
    worker->note_tag(series);
  }
  return series;
}

[[gnu::noinline]] bool skip_or_record(WriterHead& writer, std::string_view tag, double value,
                                      std::int64_t step) {
  return !skip_scalar(&writer, tag, step) && record_at(&writer, tag, value, step);
}

/// Whether `push_scalar` can take the value.
bool is_ready_for(const Lane& lane, const WriterHead& writer, double value) noexcept {
  return writer.detours.load(std::memory_order_relaxed) == 0 &&
         (lane.ring->credit != 0 || lane.ring->renew_quickly()) &&
         !is_non_finite(std::bit_cast<std::uint64_t>(value));
}

[[gnu::noinline]] bool push_with_kernel_time(Lane& lane, const WriterHead& writer,
                                             SlotHeader header, double value,
                                             std::int64_t step) noexcept {
  const std::uint64_t stamp = read_stamp(header.stamp_kind());
  return push_slot(lane, writer, {header, stamp, step, std::bit_cast<std::uint64_t>(value)});
}

/// Accepts a scalar of this moment. Its only call is its last act, so it saves no registers.
bool push_scalar(Lane& lane, const WriterHead& writer, SlotHeader header, double value,
                 std::int64_t step) noexcept {
  const auto bits = std::bit_cast<std::uint64_t>(value);
  if (header.stamp_kind() == StampKind::ticks) {
    return push_slot(lane, writer, {header, read_ticks(), step, bits});
  }
  const std::uint64_t stamp = published_time.nanos.load(std::memory_order_relaxed);
  if (header.stamp_kind() != StampKind::coarse || stamp == 0) [[unlikely]] {
    return push_with_kernel_time(lane, writer, header, value, step);
  }
  return push_slot(lane, writer, {header, stamp, step, bits});
}

}  // namespace

void check_scalar_count(std::size_t count) {
  if (count > SeriesTable::max_series) [[unlikely]] {
    throw std::invalid_argument("ringscribe: one call takes at most " +
                                std::to_string(SeriesTable::max_series) + " tags");
  }
}

bool record_weighted(const Call& call, double value, double weight) {
  check_takes_weights(call);
  return record_mean(call, value, weight);
}

bool record_late(const Call& call, std::span<Series* const> series,
                 std::span<const ArrayView> numbers) {
  const Call first = call_on(call, *series.front());
  if (numbers.size() > series.size()) {
    check_takes_weights(first);
  }
  return enqueue_payload(first, numbers, nullptr,
                         {.captured_bytes = numbers.size() * sizeof(ArrayView),
                          .more_series = {series.begin() + 1, series.end()},
                          .kind = SlotKind::late});
}

void keep_last(const Call& call) noexcept {
  if (std::atomic<bool>& flag = static_cast<Series&>(*call.series).keeps_last;
      !flag.load(std::memory_order_relaxed)) {
    flag.store(true, std::memory_order_relaxed);
  }
}

bool record_as_tensor(const Call& call, double value, bool as_double) {
  note_user(call);
  std::array slots{call.slot, call.slot};
  slots[0].header.set_kind(SlotKind::tensor);
  slots[0].value = as_double ? 1 : 0;
  slots[1].value = std::bit_cast<std::uint64_t>(value);
  return note_value(call, value, push_together(call, slots));
}

bool record_mean(const Call& call, double value, double weight) {
  note_user(call);
  if (!begin_cargo(call, {sizeof(Slot), DType::float64, Cargo::Of::weighted})) {
    return false;
  }
  ring_of(call).queue.push(
      {{}, std::bit_cast<std::uint64_t>(weight), 0, std::bit_cast<std::uint64_t>(value)});
  // A value of weight 0 does not count, and the mean of an empty batch is NaN as a rule.
  return note_value(call, weight != 0 ? value : 0, true);
}

bool record_scalar(const Call& call, double value) {
  if (!reserve_slots(call, 1)) {
    return false;
  }
  note_user(call);
  Slot slot = call.slot;
  slot.value = std::bit_cast<std::uint64_t>(value);
  return note_value(call, value, push_slot(*call.lane, *call.writer, slot));
}

[[gnu::flatten]] bool push_in_lane(const ScalarTarget& target, double value, std::int64_t step,
                                   Lane& lane) {
  if (is_ready_for(lane, *target.run, value) && target.series->knows_user(lane.ring->serial))
      [[likely]] {
    return push_scalar(lane, *target.run, target.header, value, step);
  }
  return record_at(target, value, step);
}

[[gnu::flatten]] bool push_in_lane(WriterHead* writer, std::string_view tag, double value,
                                   std::int64_t step, Lane& lane) {
  if (const SeriesHead* const series =
          is_ready_for(lane, *writer, value) ? lane.scalar_tags.confirm(tag) : nullptr) [[likely]] {
    return push_scalar(lane, *writer, series->header, value, step);
  }
  return record_at(writer, tag, value, step);
}

[[gnu::flatten, gnu::noinline]] bool record_at(WriterHead* writer, std::string_view tag,
                                               double value, std::int64_t step) {
  if (writer == nullptr) {
    return false;
  }
  const WriterState& run = state_of(*writer);
  const unsigned flags = rule_flags(writer->inline_rule.flags);
  if (flags >= InlineRule::must_ask ||
      (flags != 0 && is_kept_off(flags, writer->inline_rule, step)) || !has_lane(run.key) ||
      !is_ready_for(lane_of(run.key), run, value)) [[unlikely]] {
    return admit_and_record(writer, tag, value, step);
  }
  Lane& lane = lane_of(run.key);
  const Worker* const worker = worker_of(writer);
  SeriesHead* const guessed = confirm(lane.scalar_tags, *writer, tag);
  SeriesHead& series = guessed != nullptr ? *guessed : look_up(*writer, lane, tag);
  SlotHeader header = series.header;
  // The thread has a lane to `run`, so that is this process's own, and the worker's place is in it.
  if (worker != nullptr) {
    header.set_worker(worker->first_place());
    series.note_worker(worker->first_place());
  }
  return push_scalar(lane, run, header, value, step);
}

[[gnu::flatten, gnu::noinline]] bool record_at(const ScalarTarget& target, double value,
                                               std::int64_t step) {
  if (has_lane(target.key) &&
      glance_at(target.inline_rule, target.header.worker() != 0, step) == Glance::skipped &&
      lane_of(target.key).skip(target.header.series())) {
    return false;
  }
  return admit_and_record(target, value, step);
}

[[gnu::flatten]] bool record_weighted(const ScalarTarget& target, double value, double weight,
                                      const Step& step) {
  const Glance glance = glance_at(target, step);
  if (glance == Glance::records && takes_weights(static_cast<const Series&>(*target.series)))
      [[likely]] {
    return record_mean(call_now(target, StepAccess::number(step)), value, weight);
  }
  return glance != Glance::skipped && admit_and_record(target, value, weight, step);
}

[[gnu::flatten]] bool record_under_rules(WriterHead& writer, std::string_view tag, double value,
                                         std::int64_t step) {
  // The usual call that is kept off, with no worker and no name scope.
  if (has_lane(writer.key) && !thread_cache.has_name_prefix &&
      !writer.closed.load(std::memory_order_relaxed)) [[likely]] {
    Lane& lane = lane_of(writer.key);
    TagPredictor& tags = lane.skipped_tags;
    if (tags.has_guess() && glance_at(writer.inline_rule, false, step) == Glance::skipped &&
        tags.guess().has_tag(tag) && lane.skip(tags.guess().id())) {
      tags.accept();
      return false;
    }
  }
  return skip_or_record(writer, tag, value, step);
}

bool skip_scalar(WriterHead* writer, std::string_view tag, std::int64_t step) {
  if (writer == nullptr) {
    return false;
  }
  const WriterState& run = state_of(*writer);
  if (!has_lane(run.key) || run.closed.load(std::memory_order_relaxed) ||
      glance_at(writer->inline_rule, writer->is_worker, step) != Glance::skipped) {
    return false;
  }
  Lane& lane = lane_of(run.key);
  const SeriesHead* const guessed = confirm(lane.skipped_tags, *writer, tag);
  return lane.skip((guessed != nullptr ? *guessed : look_up_skipped(*writer, lane, tag)).id());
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
  call_ = call_on(call_, state_of(call_).series.resolve(tag, Kind::scalar));
  check_scalar_count(thread_cache.state->group.size() - first_ + 1);
  note_user(call_);
  alarming_ =
      (is_non_finite(std::bit_cast<std::uint64_t>(value)) && is_first_non_finite(*call_.series)) ||
      alarming_;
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
  bool pushed = false;
  if (slots().size() > ring_of(call_).capacity() / 2) {
    const std::vector<Slot> copy(slots().begin(), slots().end());
    const ArrayView block(copy.data(), DType::uint8, slots().size_bytes());
    pushed = enqueue_payload(call_, {&block, 1}, nullptr, {.kind = SlotKind::block});
  } else {
    pushed = reserve_slots(call_, slots().size()) && push_together(call_, slots());
  }
  if (pushed && alarming_) {
    state_of(call_).request(Request::alarm);
  }
  return pushed;
}

}  // namespace ringscribe::detail
