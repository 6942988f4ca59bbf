#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <unordered_set>
#include <vector>

#include "ringscribe/detail/hot_path.hpp"
#include "ringscribe/stats.hpp"

namespace ringscribe::detail {

/// A lane with all of its counters. Only its thread writes them.
struct CountedLane : Lane {
  Counter dropped;
  /// What `skips` refers to. Replaced only under the lock of the call counters.
  std::vector<Counter> skipped;
};

/// Adds up a writer's counters, which are spread over its threads. Thread-safe.
class CallCounters {
 public:
  void join(CountedLane& lane);
  /// Keeps the counts of a lane whose thread is ending.
  void leave(CountedLane& lane);
  /// Gives the lane a skip counter for each of the first `series` ids, and some to spare.
  void widen(CountedLane& lane, std::size_t series);

  /// Says that nothing more will be written: whatever else is or gets accepted has failed.
  void finalize() noexcept { finalized_.store(true, std::memory_order_release); }

  [[nodiscard]] Stats stats() const;
  /// The skipped calls of the first `series` ids.
  [[nodiscard]] std::vector<std::uint64_t> skipped(std::size_t series) const;

  /// Added to by callers. Relaxed.
  std::atomic<double> blocked_seconds{0};

  // Only the writer's strand writes these.
  Counter written;
  Counter failed;
  Counter late;
  /// Accepted calls that turned out to be none, because a late mask left out their values.
  Counter withdrawn;

 private:
  /// The release in `finalize` pairs with the acquire in `stats`, which then sees the last
  /// `written`.
  std::atomic<bool> finalized_{false};
  mutable std::mutex mutex_;
  std::unordered_set<const CountedLane*> lanes_;
  /// The counts of lanes whose threads have ended.
  struct {
    Counter accepted;
    Counter dropped;
    std::vector<Counter> skipped;
  } departed_;
};

}  // namespace ringscribe::detail
