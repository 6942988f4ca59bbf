#pragma once

#include <chrono>
#include <cstdint>
#include <limits>

namespace ringscribe::detail {

inline constexpr double never = std::numeric_limits<double>::infinity();

/// Seconds on the steady clock. As a double, no deadline overflows.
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
