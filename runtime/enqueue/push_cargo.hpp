#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "enqueue/admit.hpp"
#include "enqueue/cargo.hpp"
#include "enqueue/late_array.hpp"
#include "media/elements.hpp"

namespace ringscribe::detail {

/// The most bytes of a cargo that is gathered from an array with gaps, or that its writer's strand
/// must encode.
inline constexpr std::size_t small_cargo_bytes = 4096;

/// Whether the call may have a cargo of this size. A rehearsal may not, nor a call that has left
/// out values already.
inline bool has_room_for_cargo(const Call& call, std::size_t bytes) noexcept {
  return call.lane != nullptr && call.slot.value == 0 &&
         (bytes / sizeof(Slot)) + 2 <= std::min(Cargo::most_slots, ring_of(call).capacity() / 4);
}

/// Accepts the call and pushes its own slot, unless it is dropped. Its bytes must follow at once.
[[gnu::always_inline]] inline bool begin_cargo(const Call& call, Cargo cargo) {
  if (!reserve_slots(call, cargo.slots()) || !call.lane->accept(*call.writer)) {
    return false;
  }
  SlotHeader header = call.slot.header;
  header.set_kind(SlotKind::cargo);
  ring_of(call).credit -= cargo.slots();
  ring_of(call).queue.push({header, call.slot.stamp, call.slot.step, cargo.packed()});
  return true;
}

/// Queues the call with a copy of its bytes. False if it was dropped. `inspect(bytes, size)` sees
/// all of them, in whole slots.
template <class Inspect>
[[gnu::always_inline]] inline bool push_cargo(const Call& call, Cargo cargo, const void* bytes,
                                              Inspect inspect) {
  const std::size_t slots = cargo.slots();
  if (!begin_cargo(call, cargo)) {
    return false;
  }
  ProducerRing& ring = ring_of(call);

  const auto push = [&](const void* from) {
    inspect(from, sizeof(Slot));
    ring.queue.push(load<Slot>(from));
  };
  const auto* next = static_cast<const char*>(bytes);
  if (cargo.bytes >= sizeof(Slot)) [[likely]] {
    const char* const last = next + cargo.bytes - sizeof(Slot);
    if (slots > 16 && reinterpret_cast<std::uintptr_t>(bytes) % alignof(Slot) == 0) {
      ring.queue.push(static_cast<const Slot*>(bytes), slots - 2);
      inspect(bytes, (slots - 2) * sizeof(Slot));
      next += (slots - 2) * sizeof(Slot);
    }
    for (; next < last; next += sizeof(Slot)) {
      push(next);
    }
    push(last);
  } else if (cargo.bytes != 0) {
    Slot padded{};
    push(std::memcpy(&padded, bytes, cargo.bytes));
  }
  return true;
}

inline bool push_cargo(const Call& call, Cargo cargo, const void* bytes) {
  return push_cargo(call, cargo, bytes, [](const void*, std::size_t) {});
}

inline bool is_small_cargo(const Call& call, const ArrayView& values) noexcept {
  const std::size_t bytes = values.size_bytes();
  return bytes <= small_cargo_bytes && has_room_for_cargo(call, bytes) && !is_late(values);
}

/// For an array of any layout that `is_small_cargo`.
inline bool push_small_cargo(const Call& call, const ArrayView& values, Cargo::Of of,
                             std::uint16_t option = 0) {
  std::array<char, small_cargo_bytes> gathered;
  const void* bytes = values.data();
  if (!values.contiguous()) {
    copy_elements(values, gathered.data());
    bytes = gathered.data();
  }
  return push_cargo(
      call, {static_cast<std::uint32_t>(values.size_bytes()), values.dtype(), of, option}, bytes);
}

}  // namespace ringscribe::detail
