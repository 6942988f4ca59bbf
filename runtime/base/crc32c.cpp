#include "base/crc32c.hpp"

#include <sys/auxv.h>

#include <array>

#include "base/bytes.hpp"

namespace ringscribe::detail {
namespace {

/// Row k of the table holds the CRC contribution of a byte that is followed by k more bytes. That
/// lets the loop process a whole word in one iteration.
constexpr auto tables = [] {
  std::array<std::array<std::uint32_t, 256>, 8> rows{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t crc = byte;
    for (auto& row : rows) {
      row[byte] = crc = crc_after(crc, 0);
    }
  }
  return rows;
}();

}  // namespace

#if defined(RINGSCRIBE_CRC_TARGET)
[[gnu::noinline]] std::uint64_t crc_of_long(std::uint64_t crc, std::string_view& bytes) noexcept {
  constexpr std::size_t part = long_crc_bytes / 3;
  // A CRC is linear. Row k says what byte k of a state has become after a part of zeros.
  static constexpr auto moved = [] {
    std::array<std::array<std::uint32_t, 256>, 4> rows{};
    for (unsigned bit = 0; bit < 32; ++bit) {
      std::uint32_t state = 1U << bit;
      for (std::size_t zero = 0; zero < part; ++zero) {
        state = crc_after(state, 0);
      }
      for (unsigned byte = 0; byte < 256; ++byte) {
        rows[bit / 8][byte] ^= ((byte >> (bit % 8)) & 1U) * state;
      }
    }
    return rows;
  }();
  const auto after_part = [](std::uint64_t state) {
    return moved[0][state & 0xFFU] ^ moved[1][(state >> 8U) & 0xFFU] ^
           moved[2][(state >> 16U) & 0xFFU] ^ moved[3][state >> 24U];
  };
  const char* at = bytes.data();
  for (const char* const last = at + bytes.size() - long_crc_bytes; at <= last;
       at += long_crc_bytes) {
    // All three start from 0, so that no round waits for the one before.
    std::array<std::uint64_t, 3> states{};
#pragma GCC unroll 16
    for (std::size_t word = 0; word < part; word += 8) {
      states[0] = crc_of_8(states[0], load<std::uint64_t>(at + word));
      states[1] = crc_of_8(states[1], load<std::uint64_t>(at + part + word));
      states[2] = crc_of_8(states[2], load<std::uint64_t>(at + (2 * part) + word));
    }
    crc = after_part(after_part(after_part(crc) ^ states[0]) ^ states[1]) ^ states[2];
  }
  bytes.remove_prefix(static_cast<std::size_t>(at - bytes.data()));
  return crc;
}
#endif

std::uint32_t portable_crc32c(std::string_view bytes) noexcept {
  std::uint32_t crc = 0xFFFFFFFF;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    const std::uint64_t word = load<std::uint64_t>(bytes.data()) ^ crc;
    crc = 0;
    for (std::size_t i = 0; i < 8; ++i) {
      crc ^= tables[7 - i][(word >> (8 * i)) & 0xFFU];
    }
  }
  for (const char byte : bytes) {
    crc = (crc >> 8U) ^ tables[0][(crc ^ static_cast<std::uint8_t>(byte)) & 0xFFU];
  }
  return ~crc;
}

Crc32c hardware_crc32c() noexcept {
#if defined(__x86_64__)
  __builtin_cpu_init();  // A static writer can get here before libgcc's own initializer has run.
  if (__builtin_cpu_supports("sse4.2")) {
    return instruction_crc32c;
  }
#elif defined(__aarch64__)
  if ((::getauxval(AT_HWCAP) & HWCAP_CRC32) != 0) {
    return instruction_crc32c;
  }
#endif
  return nullptr;
}

// Chosen when the library is loaded, so that a fork never finds the choice half made.
[[gnu::constructor]] Crc32c best_crc32c() noexcept {
  static const Crc32c best = hardware_crc32c() != nullptr ? hardware_crc32c() : portable_crc32c;
  return best;
}

}  // namespace ringscribe::detail
