#pragma once

#include <chrono>
#include <cstdint>

namespace ringscribe::detail {

/// Seconds on the steady clock. As a double, "never" is infinity and no deadline overflows.
inline double steady_seconds() noexcept {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double unix_seconds() noexcept;

/// Whether `read_ticks` is steady and agrees across cores.
bool ticks_are_reliable();

/// Three clocks read at one moment.
struct ClockSample {
  std::uint64_t ticks = 0;
  double steady = 0;
  double wall = 0;
};

ClockSample sample_clocks() noexcept;

}  // namespace ringscribe::detail
