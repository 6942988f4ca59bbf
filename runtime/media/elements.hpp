#pragma once

// Reading the elements of an `ArrayView`, whatever their type and layout.

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ringscribe/array_view.hpp"
#include "ringscribe/detail/load.hpp"

namespace ringscribe::detail {

inline std::size_t element_size(DType dtype) noexcept {
  // In the order of `DType`.
  static constexpr std::array<std::uint8_t, 13> sizes{2, 2, 4, 8, 1, 2, 4, 8, 1, 2, 4, 8, 1};
  return sizes[static_cast<std::size_t>(dtype)];
}

/// Such as `float32[2, 3]`, for messages.
std::string describe(const ArrayView& array);

/// Copies the elements to `out` in row-major order.
void copy_elements(const ArrayView& array, void* out) noexcept;

/// Converts elements that lie one after another, until `out` is full.
void convert_elements(const char* from, DType dtype, std::span<double> out) noexcept;

// These convert elements in row-major order, starting at `first`, until `out` is full.
void read_doubles(const ArrayView& array, std::size_t first, std::span<double> out) noexcept;
/// For an array of integers.
void read_integers(const ArrayView& array, std::size_t first, std::span<std::int64_t> out) noexcept;
/// 0 for a zero, and 1 for any other number.
void read_flags(const ArrayView& array, std::size_t first, std::span<std::uint8_t> out) noexcept;

/// Gives an array's elements a chunk at a time, as `T`. It converts them only if it must, and
/// allocates nothing. As `std::uint8_t` they are flags, which are zero or not.
template <class T>
class Chunks {
 public:
  static constexpr std::size_t most = 1024;

  explicit Chunks(const ArrayView& array) noexcept : array_(array) {
    const bool flags = std::same_as<T, std::uint8_t> && element_size(array.dtype()) == 1;
    if ((flags || array.dtype() == dtype_of<T>()) && array.contiguous() &&
        reinterpret_cast<std::uintptr_t>(array.data()) % alignof(T) == 0) {
      in_place_ = static_cast<const T*>(array.data());
    }
  }

  /// The elements from `first` on, at most `most`. They last until the next call.
  std::span<const T> from(std::size_t first) noexcept {
    const std::span chunk(buffer_.data(), std::min(most, array_.size() - first));
    if (in_place_ != nullptr) {
      return {in_place_ + first, chunk.size()};
    }
    if constexpr (std::same_as<T, double>) {
      read_doubles(array_, first, chunk);
    } else if constexpr (std::same_as<T, float>) {
      std::array<double, most> wide;
      read_doubles(array_, first, {wide.data(), chunk.size()});
      std::copy_n(wide.begin(), chunk.size(), chunk.begin());
    } else if constexpr (std::same_as<T, std::int64_t>) {
      read_integers(array_, first, chunk);
    } else {
      read_flags(array_, first, chunk);
    }
    return chunk;
  }

 private:
  const ArrayView& array_;
  const T* in_place_ = nullptr;
  std::array<T, most> buffer_;
};

/// Calls `visit(std::span<const T>)` on successive pieces of an array. If it takes a second
/// argument, that is the index at which the piece starts.
template <class T = double, class Visit>
void for_each_chunk(const ArrayView& array, Visit visit) {
  Chunks<T> chunks(array);
  for (std::size_t first = 0; first < array.size(); first += Chunks<T>::most) {
    if constexpr (std::invocable<Visit, std::span<const T>, std::size_t>) {
      visit(chunks.from(first), first);
    } else {
      visit(chunks.from(first));
    }
  }
}

/// Calls `visit(index)` for each flag that is not zero. It is quickest when few are.
template <class Visit>
void for_each_set(std::span<const std::uint8_t> flags, Visit visit) {
  std::size_t at = 0;
#if defined(__SSE2__)
  for (; at + 64 <= flags.size(); at += 64) {
    // One bit for each flag, so that a mispredicted branch is paid only once in 64.
    std::uint64_t set = 0;
    for (std::size_t part = 0; part < 64; part += 16) {
      // NOLINTNEXTLINE(portability-simd-intrinsics)
      const int zeros =
          _mm_movemask_epi8(_mm_cmpeq_epi8(load<__m128i>(&flags[at + part]), __m128i{}));
      set |= std::uint64_t{static_cast<std::uint16_t>(~zeros)} << part;
    }
    for (; set != 0; set &= set - 1) {
      visit(at + static_cast<std::size_t>(std::countr_zero(set)));
    }
  }
#endif
  for (; at < flags.size(); ++at) {
    if (flags[at] != 0) {
      visit(at);
    }
  }
}

/// Calls `visit(double)` for each value whose element of `mask`, if there is one, is not zero.
template <class Visit>
void for_each_value(const ArrayView& values, const ArrayView* mask, Visit visit) {
  if (mask == nullptr) {
    for_each_chunk(values, [&](auto chunk) { std::ranges::for_each(chunk, std::ref(visit)); });
    return;
  }
  Chunks<double> numbers(values);
  for_each_chunk<std::uint8_t>(*mask, [&](std::span<const std::uint8_t> flags, std::size_t first) {
    const std::span chunk = numbers.from(first);
    for_each_set(flags, [&](std::size_t index) { visit(chunk[index]); });
  });
}

/// The part of an array at `index` along its first axis.
ArrayView row_of(const ArrayView& array, std::size_t index);

/// An array's elements, each through `convert(double)`.
template <class T, class Convert>
std::vector<T> converted(const ArrayView& array, Convert convert) {
  std::vector<T> result(array.size());
  auto out = result.begin();
  for_each_chunk(array, [&](std::span<const double> chunk) {
    out = std::transform(chunk.begin(), chunk.end(), out, convert);
  });
  return result;
}

template <std::floating_point T>
std::vector<T> converted(const ArrayView& array) {
  return converted<T>(array, [](double value) { return static_cast<T>(value); });
}

inline bool is_floating(DType dtype) noexcept { return dtype <= DType::float64; }
inline bool is_integer(DType dtype) noexcept {
  return !is_floating(dtype) && dtype != DType::boolean;
}

/// The bytes of a contiguous array.
inline std::string_view bytes_of(const ArrayView& array) noexcept {
  return {static_cast<const char*>(array.data()), array.size_bytes()};
}

}  // namespace ringscribe::detail
