#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <ranges>

#include "enqueue/admit.hpp"
#include "enqueue/non_finite.hpp"

namespace ringscribe::detail {

/// How many elements are not zero.
std::size_t count_set(const ArrayView& mask) noexcept;

/// False if all the values are sure to be finite.
bool may_have_non_finite(const ArrayView& values) noexcept;

/// Records the values from `value_at(0)` on as many of one step, and allocates nothing. They must
/// fit half of the ring.
template <class ValueAt>
bool push_pool(const Call& call, std::size_t count, ValueAt value_at) {
  Slot like = call.slot;
  like.header.set_kind(SlotKind::grouped);
  SlotHeader of_last = like.header;
  of_last.set_kind(SlotKind::pool);
  bool any_non_finite = false;
  const auto slot_at = [&](std::uint32_t index) {
    const auto bits = std::bit_cast<std::uint64_t>(value_at(index));
    any_non_finite |= is_non_finite(bits);
    return Slot{index + 1 == count ? of_last : like.header, like.stamp, like.step, bits};
  };
  note_user(call);
  if (count == 0 || !push_together(call, std::views::iota(0U, static_cast<std::uint32_t>(count)) |
                                             std::views::transform(slot_at))) {
    return false;
  }
  if (any_non_finite) {
    note_non_finite(*call.writer, *call.series);
  }
  return true;
}

}  // namespace ringscribe::detail
