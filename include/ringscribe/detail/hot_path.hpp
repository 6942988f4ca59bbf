#pragma once

// The state that an inlined recording call touches. The library's own types extend these structs.

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "ringscribe/detail/export.hpp"
#include "ringscribe/detail/series_head.hpp"
#include "ringscribe/detail/slot.hpp"
#include "ringscribe/detail/stamp.hpp"
#include "ringscribe/detail/step_filter.hpp"

namespace ringscribe {
class Rule;
}

namespace ringscribe::detail {

/// A count with one writing thread, so adding needs no read-modify-write.
class Counter {
 public:
  // The release pairs with the acquire in get(): whoever sees a call as written sees it accepted.
  void add(std::uint64_t count) noexcept {
    value_.store(value_.load(std::memory_order_relaxed) + count, std::memory_order_release);
  }
  [[nodiscard]] std::uint64_t get() const noexcept {
    return value_.load(std::memory_order_acquire);
  }

 private:
  std::atomic<std::uint64_t> value_{0};
};

struct Ring;

/// Matches no entry of a thread's cache.
inline constexpr std::uint64_t no_key = ~std::uint64_t{0};

struct WriterHead {
  /// Unique in the life of the process. Its low bits are the writer's id, which is reused.
  std::uint64_t key = 0;
  /// That of its standing rule.
  InlineRule inline_rule;
  /// Relaxed. See `Lane::accept`.
  std::atomic<bool> closed{false};
  /// Why no call may take the quickest way, as these bits. Relaxed.
  std::atomic<std::uint8_t> detours{0};
  static constexpr std::uint8_t is_closed = 1;
  static constexpr std::uint8_t is_crowded = 2;
  /// Whether this is a handle from `Writer::worker`. Its key is then `no_key`.
  bool is_worker = false;
};

/// Whether a double is not finite once it is stored as a float. It goes by the bits, so that it
/// holds in a program that is built with `-ffast-math`.
inline bool is_non_finite(std::uint64_t bits) noexcept {
  return (bits << 1U) >= 0x8FDF'FFFF'E000'0000;
}

/// One thread's way into one writer.
struct alignas(cache_line) Lane {
  Ring* ring = nullptr;
  Counter accepted;
  /// Calls that a rule kept off, by series id. It may lack the latest series.
  std::span<Counter> skips;
  /// Its series have noted the thread as a user.
  TagPredictor scalar_tags;
  /// For calls that are kept off, which must not count as users of their tags.
  TagPredictor skipped_tags;

  /// Counts a call that a rule kept off, unless its series has no counter yet.
  bool skip(std::uint32_t series) const noexcept {
    if (series >= skips.size()) [[unlikely]] {
      return false;
    }
    skips[series].add(1);
    return true;
  }

  /// Counts a call, unless the writer has been closed. Its slots must follow at once.
  ///
  /// Counting first keeps `written <= accepted` at every moment. It also lets a close, which fences
  /// all threads so that they need not, know how many calls are still on their way.
  bool accept(const WriterHead& writer, std::uint64_t calls = 1) noexcept {
    accepted.add(calls);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (writer.closed.load(std::memory_order_relaxed)) [[unlikely]] {
      accepted.add(0 - calls);
      return false;
    }
    return true;
  }
};

class ThreadState;
struct TallyHead;

/// The thread-local state. Trivial, so that reaching it needs no guard and it outlives the
/// destructors of other thread-local objects.
struct ThreadCache {
  static constexpr std::size_t places = 16;

  /// Writers' keys and the lanes to them, each at its key modulo `places`.
  std::array<std::uint64_t, places> keys{};
  std::array<Lane*, places> lanes{};
  /// The innermost `RecordIf`, or null when there is none or it is plainly true.
  const Rule* rule = nullptr;
  /// `InlineRule::must_ask` if another thread has ended one of this thread's scopes, and this
  /// thread has yet to follow that up. Use it through `scopes_ended_elsewhere`.
  unsigned ended_elsewhere = 0;
  /// That of `rule`.
  InlineRule inline_rule;
  /// Whether a `NameScope` is putting something before tags.
  bool has_name_prefix = false;
  /// The thread's parts of distributions, by their indexes. None is null.
  std::uint32_t tally_count = 0;
  TallyHead* const* tallies = nullptr;
  ThreadState* state = nullptr;
};

RINGSCRIBE_API extern constinit thread_local ThreadCache thread_cache;

/// Relaxed. `ThreadScopes` says how it is ordered.
inline unsigned scopes_ended_elsewhere(ThreadCache& cache) noexcept {
  return std::atomic_ref(cache.ended_elsewhere).load(std::memory_order_relaxed);
}

/// The flags of the thread's inline rule and of `standing`, which covers all other rules.
inline unsigned rule_flags(unsigned standing) noexcept {
  ThreadCache& cache = thread_cache;
  return cache.inline_rule.flags | scopes_ended_elsewhere(cache) | standing;
}

/// Whether the inline rules are against a step. `flags` are theirs, and say that none must be
/// asked.
inline bool is_kept_off(unsigned flags, const InlineRule& standing, std::int64_t step) noexcept {
  return (flags & InlineRule::off) != 0 || !thread_cache.inline_rule.filter.passes(step) ||
         !standing.filter.passes(step);
}

/// Whether the thread has its lane to the writer with this key at hand.
inline bool has_lane(std::uint64_t key) noexcept {
  return thread_cache.keys[key % ThreadCache::places] == key;
}
inline Lane& lane_of(std::uint64_t key) noexcept {
  return *thread_cache.lanes[key % ThreadCache::places];
}

}  // namespace ringscribe::detail
