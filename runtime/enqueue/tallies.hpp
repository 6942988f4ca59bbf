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
  explicit Tally(double expected_interval) : TallyHead() {
    for (Buckets& set : sets) {
      set.expect_every(expected_interval);
    }
    in_use.store(&closed_buckets());
    give(sets.data());
  }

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
  /// Whether it has made the first call, with many values, and no other. Only its thread uses it.
  bool has_begun_with_many = false;
};

/// The counts of one distribution, from all threads. Thread-safe.
class Tallies {
 public:
  explicit Tallies(double expected_interval) : expected_interval_(expected_interval) {}

  /// A tally for the calling thread alone, or null if the distribution is closed.
  Tally* join();
  /// The next thread that joins goes on with the tally, so its values stay and memory does not
  /// grow.
  void leave(Tally& tally);
  /// Only the tally's thread calls these two. `add` counts each value `count` times, and returns
  /// false if the distribution is closed.
  void prepare(Tally& tally);
  bool add(Tally& tally, std::span<const double> values, std::uint64_t count,
           const std::function<void(double, std::uint64_t)>& take_stray);

  // The executor's end.

  /// Gives each thread other buckets, or with `for_good` none. Returns whether all threads must be
  /// fenced before the next `gather`.
  bool swap(bool for_good);
  /// Takes the values of the buckets that were swapped out, and returns whether no thread was still
  /// using any. With `regardless` it takes those too, for a thread that will never run again.
  bool gather(Gathered& into, bool regardless);

  /// Whether any thread has made a call since this was last asked. That costs a call nothing, since
  /// each ends by clearing `in_use`.
  bool has_been_used();
  /// Comes before `add`. A thread's first call always gets here, since its buckets have no octave
  /// yet.
  void note_call(Tally& tally, bool has_one_value) noexcept;
  /// When the first call came, in steady seconds, or `never`.
  [[nodiscard]] double first_call() const noexcept {
    return first_call_.load(std::memory_order_relaxed);
  }
  /// When its first value was ready. For a call with many, that is known only at its thread's next:
  /// they are taken to have been measured for as long as the next ones were.
  [[nodiscard]] double first_value() const noexcept {
    return first_value_.load(std::memory_order_relaxed);
  }

  /// Says that a rule has kept a value off. Before the first that counts, that is a warm-up.
  void note_kept_off() noexcept {
    // The time comes first, so that it is before any value that counts.
    if (const double now = steady_seconds(); first_call() == never) {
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
  // These three are in steady seconds, and order nothing.
  std::atomic<double> first_call_{never};
  std::atomic<double> first_value_{never};
  std::atomic<double> warm_at_{-never};
  double expected_interval_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Tally>> tallies_;
  std::vector<Tally*> unused_;
  bool closed_ = false;
};

}  // namespace ringscribe::detail
