#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "enqueue/buckets.hpp"
#include "os/clock.hpp"
#include "os/process.hpp"

namespace ringscribe::detail {

/// Buckets with no octave. Every value finds them full, and so takes the slow path.
BucketsHead& closed_buckets() noexcept;

/// `TallyHead` says how the thread and the executor share it. Where the executor cannot fence the
/// thread, `open` stays closed, and the thread takes the slow path, which has a fence of its own.
struct Tally : TallyHead {
  Tally() : TallyHead() { give(sets.data()); }

  /// Has the thread count into `buckets`.
  void give(BucketsHead* buckets) noexcept {
    current.store(buckets);
    open.store(can_fence_all_threads() ? buckets : &closed_buckets(), std::memory_order_release);
  }
  /// As `enter`, for a thread that has found `open` closed.
  BucketsHead* enter_with_fence() noexcept {
    BucketsHead* const buckets = current.load();
    in_use.store(buckets);
    return current.load() == buckets ? buckets : nullptr;
  }

  /// Sequentially consistent, as the store of `in_use` above and its load in `gather` are. So
  /// either the executor sees the use or the thread sees the swap.
  std::atomic<BucketsHead*> current{nullptr};
  std::array<Buckets, 2> sets;
  /// Those that were swapped out and are yet to be gathered. Only the executor uses it.
  std::array<bool, 2> swapped_out{};
};

/// The counts of one distribution, from all threads. Thread-safe.
class Tallies {
 public:
  /// A tally for the calling thread alone, or null if the distribution is closed.
  Tally* join();
  /// The next thread that joins goes on with the tally, so its values stay and memory does not
  /// grow.
  void leave(Tally& tally);
  /// Only the tally's thread. False if the distribution is closed.
  bool add(Tally& tally, std::span<const double> values);

  // The executor's end.

  /// Gives each thread other buckets, or with `for_good` none. Returns whether all threads must be
  /// fenced before the next `gather`.
  bool swap(bool for_good);
  /// Takes the values of the buckets that were swapped out, and returns whether no thread was still
  /// using any. With `regardless` it takes those too, for a thread that will never run again.
  bool gather(Gathered& into, bool regardless);

  /// Says that a rule has kept a value off. Before the first that counts, that is a warm-up.
  void note_kept_off() noexcept {
    // The time comes first, so that it is before any value that counts.
    if (const double now = steady_seconds(); !joined_.load(std::memory_order_relaxed)) {
      warm_at_.store(now, std::memory_order_relaxed);
    }
  }
  /// `moment`, or the end of the warm-up if that is later.
  [[nodiscard]] ClockSample after_warm_up(ClockSample moment) const noexcept {
    const double later = std::max(warm_at_.load(std::memory_order_relaxed) - moment.steady, 0.0);
    return {.steady = moment.steady + later, .wall = moment.wall + later};
  }

  /// When it was made.
  const ClockSample began = sample_clocks();

 private:
  // These two order nothing.
  std::atomic<bool> joined_{false};
  /// In steady seconds.
  std::atomic<double> warm_at_{-never};
  std::mutex mutex_;
  std::vector<std::unique_ptr<Tally>> tallies_;
  std::vector<Tally*> unused_;
  bool closed_ = false;
};

}  // namespace ringscribe::detail
