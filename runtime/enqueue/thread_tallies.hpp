#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "enqueue/tallies.hpp"

namespace ringscribe::detail {

/// One thread's table of tallies, which `thread_cache` refers to. Only that thread uses it.
class ThreadTallies {
 public:
  ThreadTallies() { none_.open.store(&closed_buckets(), std::memory_order_relaxed); }
  ~ThreadTallies();
  ThreadTallies(const ThreadTallies&) = delete;
  ThreadTallies& operator=(const ThreadTallies&) = delete;

  /// The thread's tally in `all`, which it keeps at `index`. Null if it has none and cannot join.
  Tally* find(std::uint32_t index, const std::shared_ptr<Tallies>& all);
  /// In a forked child, lets go of the parent's without touching their locks.
  void forget_inherited();

 private:
  void leave(std::size_t index);

  /// Stands where the thread has no tally.
  TallyHead none_;
  std::vector<TallyHead*> tallies_;
  /// Each keeps its tally alive. A distribution is closed before its index is reused.
  std::vector<std::shared_ptr<Tallies>> owners_;
};

}  // namespace ringscribe::detail
