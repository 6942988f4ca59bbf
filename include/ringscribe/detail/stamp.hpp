#pragma once

#include <atomic>
#include <cstdint>
#include <ctime>

#include "ringscribe/detail/export.hpp"
#include "ringscribe/detail/slot.hpp"

namespace ringscribe::detail {

/// The processor's counter, or 0 where there is none (`StampKind::ticks` is then never chosen).
inline std::uint64_t read_ticks() noexcept {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
  std::uint64_t ticks = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
#else
  return 0;
#endif
}

inline std::uint64_t read_unix_nanos(bool coarse) noexcept {
  timespec now;  // Left for the call to fill in.
  ::clock_gettime(coarse ? CLOCK_REALTIME_COARSE : CLOCK_REALTIME, &now);
  return (static_cast<std::uint64_t>(now.tv_sec) * 1'000'000'000) +
         static_cast<std::uint64_t>(now.tv_nsec);
}

/// The time in nanoseconds since the Unix epoch, as a thread last saw it, or 0 while none keeps
/// it so. Relaxed. It has a cache line to itself.
struct alignas(cache_line) PublishedTime {
  std::atomic<std::uint64_t> nanos{0};
};
RINGSCRIBE_API extern constinit PublishedTime published_time;

inline std::uint64_t read_stamp(StampKind kind) noexcept {
  if (kind == StampKind::ticks) [[likely]] {
    return read_ticks();
  }
  const bool coarse = kind == StampKind::coarse;
  const std::uint64_t published = published_time.nanos.load(std::memory_order_relaxed);
  return coarse && published != 0 ? published : read_unix_nanos(coarse);
}

}  // namespace ringscribe::detail
