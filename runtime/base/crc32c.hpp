#pragma once

#include <cstdint>
#include <string_view>

#include "base/bytes.hpp"

namespace ringscribe::detail {

/// The polynomial, with its lowest power in the highest bit.
inline constexpr std::uint32_t castagnoli = 0x82F63B78;

using Crc32c = std::uint32_t (*)(std::string_view bytes) noexcept;

std::uint32_t portable_crc32c(std::string_view bytes) noexcept;

#if defined(__x86_64__)
/// Call this only if `hardware_crc32c()` is not null. It is in the header so that loops inline it.
[[gnu::target("sse4.2")]] inline std::uint32_t sse42_crc32c(std::string_view bytes) noexcept {
  std::uint64_t wide = 0xFFFFFFFF;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    wide = __builtin_ia32_crc32di(wide, load<std::uint64_t>(bytes.data()));
  }
  auto crc = static_cast<std::uint32_t>(wide);
  if (bytes.size() >= 4) {
    crc = __builtin_ia32_crc32si(crc, load<std::uint32_t>(bytes.data()));
    bytes.remove_prefix(4);
  }
  for (const char byte : bytes) {
    crc = __builtin_ia32_crc32qi(crc, static_cast<std::uint8_t>(byte));
  }
  return ~crc;
}
#endif

/// The version on the processor's CRC instruction, or null if this processor has none.
Crc32c hardware_crc32c() noexcept;

/// The fastest version that runs here.
Crc32c best_crc32c() noexcept;

}  // namespace ringscribe::detail
