#pragma once

// A small array travels in the ring, as raw bytes in the slots after its call's. That takes no
// allocation and no lock, where a payload takes both. The last slot holds the last 32 bytes, which
// may overlap the ones before, so that nothing is read past the array's end.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "ringscribe/array_view.hpp"
#include "ringscribe/detail/slot.hpp"

namespace ringscribe::detail {

/// The value of a slot of `SlotKind::cargo`.
struct Cargo {
  /// A weighted scalar has one more slot, with the weight as its stamp and the number as its value.
  enum class Of : std::uint8_t { row, histogram, text, weighted };

  /// A call's slots fit the drainer's batch, and one delivery.
  static constexpr std::size_t most_slots = 4096;

  [[nodiscard]] std::size_t slots() const noexcept {
    return 1 + ((std::size_t{bytes} + sizeof(Slot) - 1) / sizeof(Slot));
  }
  /// By shifts, since a compiler would assemble the members in memory, and stall on reading them.
  [[nodiscard]] std::uint64_t packed() const noexcept {
    return bytes | (std::uint64_t{static_cast<std::uint8_t>(dtype)} << 32U) |
           (std::uint64_t{static_cast<std::uint8_t>(of)} << 40U) | (std::uint64_t{option} << 48U);
  }

  std::uint32_t bytes;
  DType dtype;
  Of of;
  /// A histogram's `HistogramOptions::buckets`, or the rank of a text's tensor.
  std::uint16_t option = 0;
};

inline Cargo cargo_of(const Slot& slot) noexcept { return std::bit_cast<Cargo>(slot.value); }

/// How far it is from a slot to the next that is no raw bytes.
inline std::size_t width_of(const Slot& slot) noexcept {
  return slot.header.kind() == SlotKind::cargo ? cargo_of(slot).slots() : 1;
}

/// Undoes the overlap in a copy of a call's slots, after which its bytes lie one after another.
inline void close_up_cargo(std::span<Slot> call) noexcept {
  if (const std::size_t rest = cargo_of(call.front()).bytes % sizeof(Slot);
      rest != 0 && call.size() > 2) {
    char* const last = reinterpret_cast<char*>(&call.back());
    std::memmove(last, last + sizeof(Slot) - rest, rest);
  }
}

/// The bytes of a call that has been closed up.
inline const char* bytes_after(const Slot& slot) noexcept {
  return reinterpret_cast<const char*>(&slot + 1);
}

}  // namespace ringscribe::detail
