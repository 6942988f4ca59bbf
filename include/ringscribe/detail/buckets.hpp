#pragma once

// What an inlined `Distribution::add` touches.

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "ringscribe/detail/slot.hpp"

namespace ringscribe::detail {

/// Counts values by their sign, their exponent and the first six bits of their fraction. The 64
/// cells of one sign and exponent are an octave, and exist only once it has had a value.
struct alignas(cache_line) BucketsHead {
  static constexpr unsigned cell_bits = 6;
  static constexpr std::size_t octave_cells = std::size_t{1} << cell_bits;

  /// Each has a sum of its own, so that one addition seldom waits for the one before.
  struct Cell {
    std::uint64_t count = 0;
    double sum = 0;
  };

  /// Below `octave_cells` if the value's octave does not exist.
  [[nodiscard]] std::size_t cell_of(double value) const noexcept {
    const auto bits = std::bit_cast<std::uint64_t>(value);
    return (std::size_t{octaves[bits >> 52U]} << cell_bits) |
           ((bits >> (52 - cell_bits)) % octave_cells);
  }

  /// False if the value's octave does not exist, as that of a NaN or an infinity never does,
  /// and for one that needs correcting.
  bool add(double value) noexcept {
    const std::size_t index = cell_of(value);
    if (index < octave_cells) [[unlikely]] {
      return false;
    }
    if (value > max) [[unlikely]] {
      if (value >= corrected_from) {
        return false;
      }
      max = value;
    }
    if (value < min) [[unlikely]] {
      min = value;
    }
    Cell& cell = cells[index];
    ++cell.count;
    cell.sum += value;
    return true;
  }

  Cell* cells = nullptr;
  double min = std::numeric_limits<double>::max();
  /// Of the values below `corrected_from`.
  double max = std::numeric_limits<double>::lowest();
  double corrected_from = std::numeric_limits<double>::max();
  /// By sign and exponent, the octave's place in `cells`, or 0.
  std::array<std::uint16_t, 4096> octaves{};
};

/// One thread's part of one distribution. The thread counts into one set of buckets while the
/// executor empties another.
///
/// To swap them, the executor stores `open`, fences all threads, and then waits until `in_use` is
/// not the old set. The thread stores `in_use` and then looks at `open` again. So either the
/// executor sees the use or the thread sees the swap, and the thread needs no fence of its own.
struct alignas(cache_line) TallyHead {
  /// Null if the buckets have just been swapped. Call `leave` in either case.
  BucketsHead* enter() noexcept {
    BucketsHead* const buckets = open.load(std::memory_order_acquire);
    in_use.store(buckets, std::memory_order_release);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    return open.load(std::memory_order_acquire) == buckets ? buckets : nullptr;
  }
  void leave() noexcept { in_use.store(nullptr, std::memory_order_release); }

  /// Never null. The executor's release pairs with the acquires in `enter`.
  std::atomic<BucketsHead*> open{nullptr};
  /// The releases above pair with the executor's acquire.
  std::atomic<BucketsHead*> in_use{nullptr};
};

}  // namespace ringscribe::detail
