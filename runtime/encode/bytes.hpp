#pragma once

#include <bit>
#include <cstring>

namespace ringscribe::detail {

static_assert(std::endian::native == std::endian::little,
              "event files are little-endian, and numbers are copied as they lie in memory");

/// Reads a number at any alignment.
template <class T>
T load(const void* from) noexcept {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

/// Writes a number at any alignment, and returns its end.
template <class T>
char* store(char* to, T value) noexcept {
  std::memcpy(to, &value, sizeof value);
  return to + sizeof value;
}

}  // namespace ringscribe::detail
