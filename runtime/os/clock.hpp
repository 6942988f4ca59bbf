#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>
#include <limits>

namespace ringscribe::detail {

inline constexpr double never = std::numeric_limits<double>::infinity();

/// Seconds on the steady clock. As a double, no deadline overflows.
inline double steady_seconds() noexcept {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// The same as of the kernel's last tick, which is several times as quick to read.
inline double coarse_steady_seconds() noexcept {
  timespec now;  // Left for the call to fill in.
  ::clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return static_cast<double>(now.tv_sec) + (static_cast<double>(now.tv_nsec) * 1e-9);
}
/// How many seconds that may be behind: two ticks of the slowest kernel.
inline constexpr double coarse_lag = 0.02;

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
