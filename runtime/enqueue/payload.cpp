#include "enqueue/payload.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>
#include <utility>

#include "base/utf8.hpp"
#include "enqueue/admit.hpp"
#include "enqueue/late_array.hpp"
#include "enqueue/rehearsal.hpp"
#include "media/elements.hpp"

namespace ringscribe::detail {
namespace {

bool needs_copy(const ArrayView& array) noexcept {
  return !array.owns_data() || (!array.contiguous() && !is_late(array));
}

std::size_t aligned_size(const ArrayView& array) noexcept {
  constexpr std::size_t unit = alignof(std::max_align_t);
  return (array.size_bytes() + unit - 1) / unit * unit;
}

void check_takes_any_form(const Series& series) {
  if (series.reduced() || (series.options && series.options->windowed())) {
    refuse(series.kind, series.tag,
           "its series is reduced or windowed, and this form of call cannot be");
  }
}

/// For a call that has its room. The code that this runs may record, so it reserves the slot again.
bool send_for_late(const Call& call, std::span<const ArrayView> arrays, std::uint64_t calls) {
  for (const ArrayView& array : arrays) {
    if (Arrival* const arrival = arrival_of(array)) {
      arrival->send_for();
    }
  }
  return reserve_slots(call, 1, calls);
}

}  // namespace

void refuse(Kind kind, std::string_view tag, std::string_view problem) {
  throw std::invalid_argument("ringscribe: " + std::string(kind_name(kind)) + " " + quote(tag) +
                              ": " + std::string(problem));
}

void refuse(const Call& call, std::string_view problem) {
  refuse(call.series->kind, call.series->tag, problem);
}

void refuse(const Call& call, std::string_view expected, const ArrayView& got) {
  refuse(call, "expected " + std::string(expected) + ", got " + describe(got));
}

void check_repeats(const ArrayView& array) {
  if (array.size_bytes() <= max_payload_bytes) [[likely]] {
    return;
  }
  double reach = 1;
  for (std::size_t axis = 0; axis < array.rank(); ++axis) {
    reach += static_cast<double>(array.shape()[axis] - 1) *
             std::abs(static_cast<double>(array.strides()[axis]));
  }
  if (reach < static_cast<double>(array.size())) {
    throw std::invalid_argument("ringscribe: " + describe(array) +
                                " is too large: an array that repeats its elements may stand for "
                                "at most 1 GiB");
  }
}

namespace {

auto lease_for(WriterState& writer, PayloadPool& pool,
               const std::shared_ptr<PayloadPool::Share>& share, std::size_t copied,
               std::size_t kept) {
  if (auto at_once = pool.lease(share, copied, kept, false); at_once || !may_wait(writer)) {
    return at_once;
  }
  const CountedWait counted(writer);
  return pool.lease(share, copied, kept, true);
}

}  // namespace

bool enqueue_payload(const Call& call, std::span<const ArrayView> arrays, Encoder encode,
                     PayloadExtras extras) {
  if (encode && !extras.reducible) {
    check_takes_any_form(*call.series);
    for (const Series* const other : extras.more_series) {
      check_takes_any_form(*other);
    }
  }
  std::size_t copied = 0;
  std::size_t kept = extras.captured_bytes;
  if (kept > max_payload_bytes) {
    refuse(call, "one call takes at most 1 GiB");
  }
  for (const ArrayView& array : arrays) {
    (needs_copy(array) ? copied : kept) += aligned_size(array);
    if (copied + kept > max_payload_bytes) {
      refuse(call, describe(array) + " is too large: one call takes at most 1 GiB");
    }
  }
  if (call.lane == nullptr) {
    show_to_audience(arrays, encode);
    return false;
  }
  WriterState& writer = state_of(call);
  const bool late = std::ranges::any_of(arrays, is_late);
  PayloadPool& pool = extras.copies_files ? *writer.copy_budget : writer.queues->payloads();
  const auto& share = extras.copies_files ? writer.copies : writer.payloads;
  // One lease covers all arrays: holding one while waiting for another could deadlock.
  auto payload = std::make_unique<Payload>(Payload{lease_for(writer, pool, share, copied, kept),
                                                   {},
                                                   std::move(encode),
                                                   std::move(extras.more_series),
                                                   extras.copies_files,
                                                   late,
                                                   call.slot.value});
  if (!payload->lease) {
    return drop(call, extras.calls);
  }
  // After the lease, since code that runs during its wait may use up the credit.
  if (!reserve_slots(call, 1, extras.calls) ||
      (late && !send_for_late(call, arrays, extras.calls))) {
    return false;
  }
  std::byte* next = payload->lease.data();
  for (const ArrayView& array : arrays) {
    if (needs_copy(array)) {
      copy_elements(array, next);
      payload->arrays.emplace_back(next, array.dtype(), array.shape());
      next += aligned_size(array);
    } else {
      payload->arrays.push_back(array);
    }
  }
  Slot slot = call.slot;
  slot.header.set_kind(extras.kind);
  note_user(call);
  for (Series* const other : payload->more_series) {
    note_user(call_on(call, *other));
  }
  slot.value = reinterpret_cast<std::uintptr_t>(payload.release());
  if (!push_slot(*call.lane, *call.writer, slot, extras.calls)) {
    discard_slot(slot);
    return false;
  }
  pool.wake_if_filling();
  return true;
}

}  // namespace ringscribe::detail
