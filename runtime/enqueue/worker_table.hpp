#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "enqueue/key_pool.hpp"
#include "os/process.hpp"
#include "ringscribe/detail/slot.hpp"

namespace ringscribe::detail {

/// A runtime's workers, at the places by which slots name them. A place is used again only after
/// the executor has drained the last slot of the worker that had it. Thread-safe.
class WorkerTable {
 public:
  struct Entry {
    /// Tells the runtime's threads and workers apart.
    std::uint32_t serial = 0;
    std::string name = {};
    std::int64_t number = 0;
  };

  /// Place 0 stands for no worker.
  WorkerTable() : entries_(1) { places_.take(); }

  std::uint32_t add(Entry entry) {
    const UninterruptedLock lock(mutex_);
    const auto place = static_cast<std::uint32_t>(places_.index(places_.take()));
    if (place == entries_.size()) {
      entries_.emplace_back();
    }
    entries_[place] = std::move(entry);
    return place;
  }

  /// Says that the worker will push nothing more. Returns whether the executor should be woken.
  bool end(std::uint32_t place) {
    const UninterruptedLock lock(mutex_);
    ended_.push_back(place);
    return ended_.size() % 4096 == 0;
  }

  // The executor's end.

  Entry at(std::uint32_t place) const {
    const UninterruptedLock lock(mutex_);
    return entries_[place];
  }
  /// The places of the workers that have ended since the last call. Call it before a drain.
  std::vector<std::uint32_t> take_ended() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(ended_, {});
  }
  /// Call it after that drain.
  void free(const std::vector<std::uint32_t>& places) {
    const std::scoped_lock lock(mutex_);
    for (const std::uint32_t place : places) {
      places_.give_back(place);
    }
  }

 private:
  mutable std::mutex mutex_;
  KeyPool places_{SlotHeader::id_bits, "workers"};
  std::vector<Entry> entries_;
  std::vector<std::uint32_t> ended_;
};

}  // namespace ringscribe::detail
