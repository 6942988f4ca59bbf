#pragma once

#include <cstdint>
#include <string_view>

namespace ringscribe::detail {

using Crc32c = std::uint32_t (*)(std::string_view bytes) noexcept;

std::uint32_t portable_crc32c(std::string_view bytes) noexcept;

/// The version on the processor's CRC instruction, or null if this processor has none.
Crc32c hardware_crc32c() noexcept;

/// The fastest version that runs here.
Crc32c best_crc32c() noexcept;

}  // namespace ringscribe::detail
