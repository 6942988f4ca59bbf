#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "encode/record.hpp"
#include "encode/scalar_event.hpp"

namespace ringscribe::detail {

/// Writes the usual record of one scalar with a few wide stores and no loop. A property test checks
/// that the bytes equal those of `EventHead` and `ScalarEntry`.
class QuickScalar {
 public:
  /// `write` may touch this many bytes, which is more than its record has.
  static constexpr std::size_t reach = 112;

  explicit QuickScalar(const ScalarEntry& entry) noexcept {
    const EventHead head{0, 0, entry.size()};
    if (!entry.exact() && head.event_size() <= tail_.size()) {
      tail_size_ = static_cast<std::uint32_t>(head.event_size());
      entry.write(head.write(tail_.data()), 0);
    }
  }

  /// False for a long tag, or one with a caption or a double.
  [[nodiscard]] bool usable() const noexcept { return tail_size_ != 0; }
  /// Zeros are left out of an event, and the varint of a greater step does not fit a word.
  static bool takes(double wall_time, std::int64_t step) noexcept {
    return std::bit_cast<std::uint64_t>(wall_time) != 0 &&
           static_cast<std::uint64_t>(step) - 1 < (std::uint64_t{1} << 56U) - 1;
  }

  /// Leaves the checksums to `checksum_records`, and returns the end of the record.
  [[gnu::always_inline]] char* write(char* record, double wall_time, std::int64_t step,
                                     double value) const noexcept {
    const std::size_t tail_size = tail_size_;
    auto bits = static_cast<std::uint64_t>(step);
    const auto step_size = static_cast<std::size_t>(((std::bit_width(bits | 1U) + 6) * 37) >> 8U);
    // Seven bits go to each byte, and all bytes but the last say that another follows.
    bits = (bits & 0x0FFF'FFFF) | (bits >> 28U << 32U);
    bits += (bits & 0x0FFF'C000'0FFF'C000) * 3;
    bits += bits & 0x3F80'3F80'3F80'3F80;
    bits |= std::uint64_t{0x0080'8080'8080'8080} >> (64 - (8 * step_size));

    char* const event = begin_record(record, 10 + step_size + tail_size);
    event[0] = EventHead::wall_time_key;
    store(event + 1, wall_time);
    event[9] = EventHead::step_key;
    store(event + 10, bits);
    char* const tail = event + 10 + step_size;
    std::memcpy(tail, tail_.data(), 32);
    if (tail_size > 32) {
      std::memcpy(tail + 32, &tail_[32], 32);
    }
    return store(tail + tail_size - sizeof(float), static_cast<float>(value)) +
           sizeof(std::uint32_t);
  }

 private:
  /// All of an event that comes after its step.
  std::array<char, 64> tail_{};
  std::uint32_t tail_size_ = 0;
};

}  // namespace ringscribe::detail
