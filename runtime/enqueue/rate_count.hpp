#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "os/clock.hpp"

namespace ringscribe::detail {

/// What rate meters have counted since their last record.
struct RateCount {
  /// Relaxed: an item that a record misses is in the next one.
  std::atomic<std::uint64_t> items{0};
  /// In steady seconds. Written under `recording`.
  std::atomic<double> since{steady_seconds()};
  /// Only ever tried.
  std::mutex recording;
  /// The meters that live. It orders nothing.
  std::atomic<std::int64_t> meters{0};
};

}  // namespace ringscribe::detail
