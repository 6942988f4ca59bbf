#pragma once

#if defined(__aarch64__)
#include <arm_acle.h>
#endif

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/bytes.hpp"

namespace ringscribe::detail {

/// The polynomial, with its lowest power in the highest bit.
inline constexpr std::uint32_t castagnoli = 0x82F63B78;

/// The state after the lowest byte of `byte`, worked out bit by bit.
constexpr std::uint32_t crc_after(std::uint32_t state, std::uint64_t byte) noexcept {
  state ^= static_cast<std::uint8_t>(byte);
  for (int bit = 0; bit < 8; ++bit) {
    state = (state >> 1U) ^ ((state & 1U) * castagnoli);
  }
  return state;
}

using Crc32c = std::uint32_t (*)(std::string_view bytes) noexcept;

std::uint32_t portable_crc32c(std::string_view bytes) noexcept;

// Call these only if `hardware_crc32c()` is not null. They are here so that loops inline them.
#if defined(__x86_64__)
#define RINGSCRIBE_CRC_TARGET gnu::target("sse4.2")
[[RINGSCRIBE_CRC_TARGET]] inline std::uint64_t crc_of_8(std::uint64_t crc,
                                                        std::uint64_t bytes) noexcept {
  return __builtin_ia32_crc32di(crc, bytes);
}
[[RINGSCRIBE_CRC_TARGET]] inline std::uint32_t crc_of_4(std::uint32_t crc,
                                                        std::uint32_t bytes) noexcept {
  return __builtin_ia32_crc32si(crc, bytes);
}
[[RINGSCRIBE_CRC_TARGET]] inline std::uint32_t crc_of_1(std::uint32_t crc,
                                                        std::uint8_t byte) noexcept {
  return __builtin_ia32_crc32qi(crc, byte);
}
#elif defined(__aarch64__)
#define RINGSCRIBE_CRC_TARGET gnu::target("+crc")
[[RINGSCRIBE_CRC_TARGET]] inline std::uint64_t crc_of_8(std::uint64_t crc,
                                                        std::uint64_t bytes) noexcept {
  return __crc32cd(static_cast<std::uint32_t>(crc), bytes);
}
[[RINGSCRIBE_CRC_TARGET]] inline std::uint32_t crc_of_4(std::uint32_t crc,
                                                        std::uint32_t bytes) noexcept {
  return __crc32cw(crc, bytes);
}
[[RINGSCRIBE_CRC_TARGET]] inline std::uint32_t crc_of_1(std::uint32_t crc,
                                                        std::uint8_t byte) noexcept {
  return __crc32cb(crc, byte);
}
#endif

#if defined(RINGSCRIBE_CRC_TARGET)
/// Each instruction waits three cycles for the one before. So this works on three parts at once,
/// while `bytes` has `long_crc_bytes`, and removes those. It takes and returns a CRC's state.
[[RINGSCRIBE_CRC_TARGET]] std::uint64_t crc_of_long(std::uint64_t crc,
                                                    std::string_view& bytes) noexcept;
inline constexpr std::size_t long_crc_bytes = std::size_t{3} * 128;

[[RINGSCRIBE_CRC_TARGET]] inline std::uint32_t instruction_crc32c(std::string_view bytes) noexcept {
  std::uint64_t wide = 0xFFFFFFFF;
  if (bytes.size() >= long_crc_bytes) [[unlikely]] {
    std::string_view rest = bytes;  // Or `bytes` would have to live in memory.
    wide = crc_of_long(wide, rest);
    bytes = rest;
  }
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    wide = crc_of_8(wide, load<std::uint64_t>(bytes.data()));
  }
  auto crc = static_cast<std::uint32_t>(wide);
  if (bytes.size() >= 4) {
    crc = crc_of_4(crc, load<std::uint32_t>(bytes.data()));
    bytes.remove_prefix(4);
  }
  for (const char byte : bytes) {
    crc = crc_of_1(crc, static_cast<std::uint8_t>(byte));
  }
  return ~crc;
}
#endif

/// The version on the processor's CRC instruction, or null if this processor has none.
Crc32c hardware_crc32c() noexcept;

/// The fastest version that runs here.
Crc32c best_crc32c() noexcept;

}  // namespace ringscribe::detail
