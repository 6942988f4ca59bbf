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
