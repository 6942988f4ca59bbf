#pragma once

#include <cstdint>
#include <filesystem>

namespace ringscribe::detail {

/// Makes a new file with the bytes and the permissions of `from`, and returns its size. Where the
/// file system can, the two share their blocks until one is changed, which takes no time or room.
/// Throws `std::system_error`.
std::uint64_t clone_or_copy(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace ringscribe::detail
