#pragma once

#if defined(__x86_64__)
#include <immintrin.h>
/// For the functions that inline `QuickScalar::write`.
#define RINGSCRIBE_QUICK_TARGET gnu::target("avx2,bmi2,lzcnt,pclmul")
#else
#define RINGSCRIBE_QUICK_TARGET
#endif

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "format/record.hpp"
#include "format/scalar_event.hpp"

namespace ringscribe::detail {

/// Writes the usual record of one scalar, checksums included, with a few wide stores and no loop. A
/// property test checks that the bytes equal those of `EventHead`, `ScalarEntry` and
/// `frame_record`.
///
/// A CRC is linear. So that of the bytes which are the same in all of a tag's events is computed
/// once, and the state before them skips over them with one carry-less multiplication.
class QuickScalar {
 public:
  /// `write` may touch this many bytes, which is more than its record has.
  static constexpr std::size_t reach = 112;

  /// What depends on the number of bytes in the step.
  struct Form {
    /// Of the event.
    std::uint64_t size;
    /// All bytes of a varint but its last say that another follows.
    std::uint64_t varint_flags;
    std::uint32_t size_checksum;
    /// What moves a CRC's state from the step's word to the end of the event.
    std::uint32_t skip;
  };

  /// `fields` are serialized, and go between the step and the summary.
  explicit QuickScalar(const ScalarEntry& entry, std::string_view fields = {}) noexcept;

  /// False for a long tag or one with a double, and on a processor that lacks the instructions.
  [[nodiscard]] bool usable() const noexcept { return tail_size_ != 0; }
  /// Zeros are left out of an event, and the varint of a greater step does not fit a word.
  static bool takes(double wall_time, std::int64_t step) noexcept {
    return std::bit_cast<std::uint64_t>(wall_time) != 0 &&
           static_cast<std::uint64_t>(step) - 1 < (std::uint64_t{1} << 56U) - 1;
  }

#if defined(__x86_64__)
  // NOLINTBEGIN(portability-simd-intrinsics)
  /// Returns the end of the record.
  [[gnu::always_inline, RINGSCRIBE_QUICK_TARGET]] char* write(char* record, double wall_time,
                                                              std::int64_t step,
                                                              double value) const noexcept {
    const auto bits = static_cast<std::uint64_t>(step);
    const Form& form = forms_[(63 - _lzcnt_u64(bits)) * 37 >> 8U];
    const std::uint64_t varint = _pdep_u64(bits, 0x7F7F'7F7F'7F7F'7F7F) | form.varint_flags;
    const __m128i number = _mm_castps_si128(_mm_cvtpd_ps(_mm_set_sd(value)));
    const std::size_t tail_size = tail_size_;
    const std::uint64_t size = form.size;

    std::uint64_t state = _mm_crc32_u64(after_first_key_, std::bit_cast<std::uint64_t>(wall_time));
    state =
        _mm_crc32_u64(_mm_crc32_u8(static_cast<std::uint32_t>(state), EventHead::step_key), varint);
    const __m128i skipped = _mm_clmulepi64_si128(
        _mm_cvtsi64_si128(static_cast<std::int64_t>(state)), _mm_cvtsi64_si128(form.skip), 0);
    state = _mm_crc32_u64(
        0, static_cast<std::uint64_t>(_mm_cvtsi128_si64(skipped ^ _mm_slli_epi64(number, 32))));
    const std::uint32_t checksum = masked(static_cast<std::uint32_t>(state) ^ tail_checksum_);

    char* const event = store(store(record, size), form.size_checksum);
    event[0] = EventHead::wall_time_key;
    store(event + 1, wall_time);
    event[9] = EventHead::step_key;
    store(event + 10, varint);
    char* const end = event + size;
    std::memcpy(end - tail_size, tail_.data(), 32);
    if (tail_size > 32) {
      std::memcpy(end - tail_size + 32, &tail_[32], 32);
    }
    return store(store(end - sizeof(float), _mm_cvtsi128_si32(number)), checksum);
  }
  // NOLINTEND(portability-simd-intrinsics)
#else
  /// It is never usable here.
  static char* write(char* record, auto... /*event*/) noexcept { return record; }
#endif

 private:
  /// All of an event that comes after its step, with the value 0.
  std::array<char, 64> tail_{};
  std::uint32_t tail_size_ = 0;
  /// The tail's part of the checksum.
  std::uint32_t tail_checksum_ = 0;
  /// A CRC's state after an event's first byte.
  std::uint32_t after_first_key_ = 0;
  /// By the size of the step less 1. Tags of one length share them.
  const Form* forms_ = nullptr;
};

}  // namespace ringscribe::detail
