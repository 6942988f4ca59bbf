#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "os/clock.hpp"
#include "ringscribe/detail/slot.hpp"

namespace ringscribe::detail {

/// Turns slots' stamps into wall times.
///
/// Ticks are counted back from the latest sample, at the rate seen since the first. No stamp is
/// older than the first sample, so the error stays within that of a sample, with no calibration
/// pause at start-up; and a change of the system clock is followed at the next sample.
class StampClock {
 public:
  explicit StampClock(const ClockSample& first) noexcept : first_(first), latest_(first) {}

  void update(const ClockSample& now) noexcept {
    latest_ = now;
    if (now.ticks > first_.ticks) {
      tick_seconds_ = (now.steady - first_.steady) / static_cast<double>(now.ticks - first_.ticks);
    }
  }

  /// `last` is the latest wall time of the slot's thread. Only a given time may lie before it.
  double wall_time(const Slot& slot, double& last) const noexcept {
    if (slot.header.stamp_kind() == StampKind::given) [[unlikely]] {
      return std::bit_cast<double>(slot.stamp);
    }
    const auto real = [](std::uint64_t count) {
      return static_cast<double>(static_cast<std::int64_t>(count));
    };
    last = std::max(last, slot.header.stamp_kind() == StampKind::ticks
                              ? latest_.wall + (real(slot.stamp - latest_.ticks) * tick_seconds_)
                              : real(slot.stamp) * 1e-9);
    return last;
  }

 private:
  ClockSample first_;
  ClockSample latest_;
  double tick_seconds_ = 0;
};

}  // namespace ringscribe::detail
