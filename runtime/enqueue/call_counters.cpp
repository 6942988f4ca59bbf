#include "enqueue/call_counters.hpp"

#include <algorithm>
#include <bit>

#include "os/process.hpp"

namespace ringscribe::detail {
namespace {

void add_skips(const std::vector<Counter>& from, std::vector<Counter>& to) {
  for (std::size_t id = 0; id < std::min(from.size(), to.size()); ++id) {
    to[id].add(from[id].get());
  }
}

void grow(std::vector<Counter>& counters, std::size_t size) {
  if (size > counters.size()) {
    std::vector<Counter> grown(size);
    add_skips(counters, grown);
    counters.swap(grown);
  }
}

}  // namespace

void CallCounters::join(CountedLane& lane) {
  const UninterruptedLock lock(mutex_);
  lanes_.insert(&lane);
}

void CallCounters::leave(CountedLane& lane) {
  const UninterruptedLock lock(mutex_);
  lanes_.erase(&lane);
  departed_.accepted.add(lane.accepted.get());
  departed_.dropped.add(lane.dropped.get());
  grow(departed_.skipped, lane.skipped.size());
  add_skips(lane.skipped, departed_.skipped);
}

[[gnu::noinline]] void CallCounters::widen(CountedLane& lane, std::size_t series) {
  const UninterruptedLock lock(mutex_);
  grow(lane.skipped, std::bit_ceil(series + 64));
  lane.skips = lane.skipped;
}

Stats CallCounters::stats() const {
  const bool finalized = finalized_.load(std::memory_order_acquire);
  // Outcomes are read before admissions, so they never exceed them.
  // A call can go from written to failed, and is not counted as both if they are read in this
  // order.
  const std::uint64_t lost = failed.get();
  Stats stats{.written = written.get(),
              .failed = lost,
              .late = late.get(),
              .blocked_seconds = blocked_seconds.load(std::memory_order_relaxed)};
  const std::uint64_t none = withdrawn.get();
  const UninterruptedLock lock(mutex_);
  stats.accepted = departed_.accepted.get() - none;
  stats.dropped = departed_.dropped.get();
  for (const CountedLane* lane : lanes_) {
    stats.accepted += lane->accepted.get();
    stats.dropped += lane->dropped.get();
  }
  if (finalized) {
    stats.failed = stats.accepted - stats.written;
  }
  return stats;
}

std::vector<std::uint64_t> CallCounters::skipped(std::size_t series) const {
  std::vector<Counter> sums(series);
  const UninterruptedLock lock(mutex_);
  add_skips(departed_.skipped, sums);
  for (const CountedLane* lane : lanes_) {
    add_skips(lane->skipped, sums);
  }
  std::vector<std::uint64_t> counts(series);
  std::ranges::transform(sums, counts.begin(), &Counter::get);
  return counts;
}

}  // namespace ringscribe::detail
