#pragma once

// The state that an inlined recording call touches. The library's own types extend these structs.

#include <array>
#include <atomic>
#include <bit>
#include <boost/lockfree/spsc_queue.hpp>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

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

/// One thread's queue to one runtime.
struct Ring {
  Ring(std::size_t slots, std::uint32_t number) : serial(number), queue(slots) {}

  /// Pushes that are known to fit and need wake nobody. Only the producer uses it.
  std::size_t credit = 0;
  /// Tells the runtime's threads apart. Never 0.
  const std::uint32_t serial;
  alignas(cache_line) boost::lockfree::spsc_queue<Slot> queue;
};

/// Matches no entry of a thread's cache.
inline constexpr std::uint64_t no_key = ~std::uint64_t{0};

struct WriterHead {
  /// Unique in the life of the process. Its low bits are the writer's id, which is reused.
  std::uint64_t key = 0;
  /// That of its standing rule.
  InlineRule inline_rule;
  /// Relaxed. See `Lane::accept`.
  std::atomic<bool> closed{false};
  /// Whether this is a handle from `Writer::worker`. Its key is then `no_key`.
  bool is_worker = false;
};

/// Says that a NaN or an infinity has just been pushed. It may be the last that the job records, so
/// the series' first in a while has the writer's scalars flushed.
RINGSCRIBE_API void note_non_finite(WriterHead& writer, SeriesHead& series) noexcept;

/// Whether a double is not finite once it is stored as a float. It goes by the bits, so that it
/// holds in a program that is built with `-ffast-math`.
[[gnu::always_inline]] inline bool is_non_finite(std::uint64_t bits) noexcept {
  return (bits << 1U) >= 0x8FDF'FFFF'E000'0000;
}

/// One thread's way into one writer.
struct alignas(cache_line) Lane {
  Ring* ring = nullptr;
  Counter accepted;
  /// Calls that a rule kept off, by series id. It may lack the latest series.
  std::span<Counter> skips;
  TagPredictor scalar_tags;

  /// Counts a call that a rule kept off, unless its series has no counter yet.
  [[gnu::always_inline]] bool skip(std::uint32_t series) const noexcept {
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
  [[gnu::always_inline]] bool accept(const WriterHead& writer, std::uint64_t calls = 1) noexcept {
    accepted.add(calls);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (writer.closed.load(std::memory_order_relaxed)) [[unlikely]] {
      accepted.add(0 - calls);
      return false;
    }
    return true;
  }

  /// Accepts what has one slot. Needs credit.
  [[gnu::always_inline]] bool push(const WriterHead& writer, const Slot& slot,
                                   std::uint64_t calls = 1) noexcept {
    Ring& target = *ring;
    if (!accept(writer, calls)) {
      return false;
    }
    --target.credit;
    target.queue.push(slot);
    return true;
  }

  /// The same for a scalar of this moment.
  [[gnu::always_inline]] bool push_scalar(WriterHead& writer, SeriesHead& series,
                                          const SlotHeader& header, double value,
                                          std::int64_t step) noexcept {
    const auto bits = std::bit_cast<std::uint64_t>(value);
    const bool pushed = push(writer, {header, read_stamp(header.stamp_kind()), step, bits});
    if (is_non_finite(bits)) [[unlikely]] {
      note_non_finite(writer, series);
    }
    return pushed;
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
[[gnu::always_inline]] inline unsigned scopes_ended_elsewhere(ThreadCache& cache) noexcept {
  return std::atomic_ref(cache.ended_elsewhere).load(std::memory_order_relaxed);
}

/// What a call with a plain step can do by itself.
struct FastPath {
  /// Null if it must go through `admit`.
  Lane* lane = nullptr;
  /// If not, no rule is against it, and the ring is known to have room.
  bool kept_off = false;
};

/// `writer` may be null if `key` is `no_key`. `standing` covers all rules but the scope's.
[[gnu::always_inline]] inline FastPath find_fast_path(const WriterHead* writer, std::uint64_t key,
                                                      const InlineRule& standing,
                                                      std::int64_t step) noexcept {
  ThreadCache& cache = thread_cache;
  const std::size_t place = key % ThreadCache::places;
  if (cache.keys[place] != key) [[unlikely]] {
    return {};
  }
  Lane* const lane = cache.lanes[place];
  if (const unsigned flags =
          cache.inline_rule.flags | scopes_ended_elsewhere(cache) | standing.flags;
      flags != 0) {
    if (flags >= InlineRule::must_ask) [[unlikely]] {
      return {};
    }
    if ((flags & InlineRule::off) != 0 || !cache.inline_rule.filter.passes(step) ||
        !standing.filter.passes(step)) [[likely]] {
      return {lane, true};
    }
  }
  if (writer->closed.load(std::memory_order_relaxed) || lane->ring->credit == 0) [[unlikely]] {
    return {};
  }
  return {lane};
}

/// Finds or adds a scalar's tag, under the name scopes, and notes the thread as a user of its
/// series.
RINGSCRIBE_API SeriesHead& look_up_scalar(WriterHead& writer, Lane& lane, std::string_view tag);

/// The same, with a guess first.
[[gnu::always_inline]] inline SeriesHead& find_scalar(WriterHead& writer, Lane& lane,
                                                      std::string_view tag) {
  if (!thread_cache.has_name_prefix) [[likely]] {
    if (SeriesHead* const guess = lane.scalar_tags.confirm(tag)) [[likely]] {
      return *guess;
    }
  }
  return look_up_scalar(writer, lane, tag);
}

/// Counts a scalar that a fast path has found kept off. False if that is left to `admit`.
RINGSCRIBE_API bool skip_scalar(WriterHead& writer, Lane& lane, std::string_view tag);

}  // namespace ringscribe::detail
