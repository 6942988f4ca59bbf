#pragma once

#include <bit>
#include <cstddef>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ringscribe/detail/load.hpp"

namespace ringscribe::detail {

static_assert(std::endian::native == std::endian::little,
              "event files are little-endian, and numbers are copied as they lie in memory");

/// Copies `size` bytes, and returns the end of the copy. For 8 to 32 bytes it uses two moves of
/// fixed size, which may overlap, because that is quicker than calling `memcpy`.
inline char* copy_short(char* to, const char* from, std::size_t size) noexcept {
  if (size - 16 <= 16) {
    std::memcpy(to, from, 16);
    std::memcpy(to + size - 16, from + size - 16, 16);
  } else if (size - 8 < 8) {
    std::memcpy(to, from, 8);
    std::memcpy(to + size - 8, from + size - 8, 8);
  } else {
    std::memcpy(to, from, size);
  }
  return to + size;
}

/// Writes a number at any alignment, and returns the address just after it.
template <class T>
char* store(char* to, T value) noexcept {
  std::memcpy(to, &value, sizeof value);
  return to + sizeof value;
}

// For arrays of plain structs that only this build reads back.
template <class T>
void append_structs(std::string& bytes, std::span<const T> structs) {
  bytes.append(reinterpret_cast<const char*>(structs.data()), structs.size_bytes());
}

template <class T>
std::vector<T> structs_in(std::string_view bytes) {
  std::vector<T> structs(bytes.size() / sizeof(T));
  bytes.copy(reinterpret_cast<char*>(structs.data()), structs.size() * sizeof(T));
  return structs;
}

}  // namespace ringscribe::detail
