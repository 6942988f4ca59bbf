#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "ringscribe/array_view.hpp"
#include "ringscribe/detail/load.hpp"

namespace ringscribe::detail {

/// Finds values that are not finite as floats, among elements of any dtype, with no branch. It adds
/// to each magnitude what carries such a value into the sign bit.
class FiniteTest {
 public:
  static constexpr std::size_t piece = 32;

  explicit FiniteTest(DType dtype) noexcept {
    // The floating ones, in the order of `DType`, and then all others.
    static constexpr std::array<std::array<std::uint64_t, 2>, 5> forms{
        {{0x8000'8000'8000'8000, 0x7C00'7C00'7C00'7C00},
         {0x8000'8000'8000'8000, 0x7F80'7F80'7F80'7F80},
         {0x8000'0000'8000'0000, 0x7F80'0000'7F80'0000},
         {0x8000'0000'0000'0000, 0x47EF'FFFF'F000'0000},
         {0, 0}}};
    const auto [signs, least] = forms[std::min(static_cast<std::size_t>(dtype), forms.size() - 1)];
    signs_ = signs;
    carry_ = signs - least;
  }

  /// Takes the elements in whole pieces of bytes.
  [[gnu::always_inline]] void add(const void* bytes, std::size_t size) noexcept {
    const auto* const first = static_cast<const char*>(bytes);
    if (size == piece) {
      any_ |= (load<Words>(first) & ~signs_) + carry_;
      any_ |= (load<Words>(first + sizeof(Words)) & ~signs_) + carry_;
    } else {
      any_ |= carries_of(first, size, signs_, carry_);
    }
  }
  [[nodiscard]] bool found() const noexcept { return ((any_[0] | any_[1]) & signs_) != 0; }

 private:
  using Words [[gnu::vector_size(16)]] = std::uint64_t;

  static std::uint64_t carries_of(const char* bytes, std::size_t size, std::uint64_t signs,
                                  std::uint64_t carry) noexcept;

  std::uint64_t signs_;
  std::uint64_t carry_;
  Words any_{};
};

}  // namespace ringscribe::detail
