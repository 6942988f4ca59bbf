#pragma once

// No public header names this queue, so a program's own version of Boost cannot change its layout.

#include <boost/lockfree/spsc_queue.hpp>
#include <cstddef>
#include <cstdint>

#include "ringscribe/detail/hot_path.hpp"

namespace ringscribe::detail {

/// One thread's queue to one runtime. Only the producer uses the members that it can change.
struct Ring {
  Ring(std::size_t slots, std::uint32_t number) : serial(number), queue(slots) {}

  /// Renews spent credit if the ring is less than half full. That takes no call, because code that
  /// runs once in thousands of calls has left the caches, and would take microseconds.
  bool renew_quickly() noexcept {
    const std::size_t room = queue.write_available();
    if (room <= half) [[unlikely]] {
      return false;
    }
    signalled = false;
    credit = room - half;
    return true;
  }

  /// Pushes that are known to fit and need wake nobody.
  std::size_t credit = 0;
  /// Half of the capacity, from the first credit on.
  std::size_t half = ~std::size_t{0};
  /// Tells the runtime's threads apart. Never 0.
  const std::uint32_t serial;
  /// Whether this fill has woken the executor.
  bool signalled = false;
  alignas(cache_line) boost::lockfree::spsc_queue<Slot> queue;
};

/// Accepts what has one slot. Needs credit.
inline bool push_slot(Lane& lane, const WriterHead& writer, const Slot& slot,
                      std::uint64_t calls = 1) noexcept {
  Ring& ring = *lane.ring;
  if (!lane.accept(writer, calls)) {
    return false;
  }
  --ring.credit;
  ring.queue.push(slot);
  return true;
}

}  // namespace ringscribe::detail
