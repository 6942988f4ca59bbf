#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace ringscribe::detail {

inline constexpr std::size_t cache_line = 64;

/// How to read a slot's stamp.
enum class StampKind : std::uint8_t {
  ticks,   ///< The processor's counter.
  system,  ///< Nanoseconds since the Unix epoch.
  coarse,  ///< The same, from the coarse clock.
  given,   ///< The bits of a double: the caller's own seconds.
};

/// How to read a slot's value.
enum class SlotKind : std::uint8_t {
  scalar,   ///< The bits of a double.
  grouped,  ///< The same, and the next slot belongs to the same call.
  weight,   ///< The same, as the weight of the next slot.
  block,    ///< An owning `Payload*` whose array holds the slots of a group too large for the ring.
  payload,  ///< An owning `Payload*`.
};

/// The part of a slot that is the same for all calls on a series.
struct SlotHeader {
  static constexpr unsigned id_bits = 20;
  static constexpr std::uint32_t id_mask = (1U << id_bits) - 1;

  std::uint64_t series : id_bits;
  /// Its place in the runtime's table of workers, or 0 for a call that the thread made as itself.
  std::uint64_t worker : id_bits;
  StampKind stamp_kind : 4;
  SlotKind kind : 4;
  std::uint16_t writer;
};

/// One entry of a ring.
struct Slot {
  SlotHeader header;
  std::uint64_t stamp;
  std::int64_t step;
  std::uint64_t value;
};

static_assert(sizeof(Slot) == 32 && std::is_trivial_v<Slot>);

}  // namespace ringscribe::detail
