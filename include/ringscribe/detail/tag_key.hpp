#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "ringscribe/detail/load.hpp"

namespace ringscribe::detail {

/// A tag's size and its last 16 bytes, which for most tags is all that there is to hash and to
/// compare. The standard hash and comparison would take longer than all the rest of a call.
class TagKey {
 public:
  [[gnu::always_inline]] explicit TagKey(std::string_view tag) noexcept : size_(tag.size()) {
    const char* const bytes = tag.data();
    // The two reads may overlap.
    if (size_ - 8 <= 8) [[likely]] {
      first_ = load<std::uint64_t>(bytes);
      last_ = load<std::uint64_t>(bytes + size_ - 8);
    } else if (size_ > 16) {
      first_ = load<std::uint64_t>(bytes + size_ - 16);
      last_ = load<std::uint64_t>(bytes + size_ - 8);
    } else if (size_ >= 4) {
      first_ = load<std::uint32_t>(bytes);
      last_ = load<std::uint32_t>(bytes + size_ - 4);
    } else if (size_ != 0) {
      first_ = (std::uint64_t{load<std::uint8_t>(bytes)} << 8U) |
               load<std::uint8_t>(bytes + (size_ / 2));
      last_ = load<std::uint8_t>(bytes + size_ - 1);
    }
  }

  /// `tag` is the one that this was made of.
  [[nodiscard, gnu::always_inline]] std::size_t hash(std::string_view tag) const noexcept {
    std::uint64_t front = size_;
    for (std::size_t at = 0; at < front_size(); at += 16) {
      front = mix(load<std::uint64_t>(&tag[at]), load<std::uint64_t>(&tag[at + 8]) ^ front);
    }
    return mix(first_, last_ ^ front);
  }

  /// Whether `other` equals `tag`, which is the one that this was made of.
  [[nodiscard, gnu::always_inline]] bool matches(const auto& tag,
                                                 std::string_view other) const noexcept {
    const TagKey key(other);
    if (key.size_ <= 16) [[likely]] {
      return *this == key;
    }
    return *this == key && key.fronts_match(tag, other);
  }

  bool operator==(const TagKey&) const = default;

 private:
  /// Whether two tags with equal keys are equal.
  [[nodiscard, gnu::always_inline]] bool fronts_match(std::string_view one,
                                                      std::string_view other) const noexcept {
    for (std::size_t at = 0; at < front_size(); at += 8) {
      if (load<std::uint64_t>(&one[at]) != load<std::uint64_t>(&other[at])) {
        return false;
      }
    }
    return true;
  }

  [[nodiscard]] std::size_t front_size() const noexcept { return size_ > 16 ? size_ - 16 : 0; }

  /// Both halves of a wide product. The constants are not UTF-8, so no tag makes a factor zero.
  static std::uint64_t mix(std::uint64_t one, std::uint64_t other) noexcept {
    __extension__ using Wide = unsigned __int128;
    const Wide product = Wide{one ^ 0x9E3779B9FF4A7C15} * (other ^ 0xC2B2AEFF27D4EB4F);
    return static_cast<std::uint64_t>(product >> 64U) ^ static_cast<std::uint64_t>(product);
  }

  std::uint64_t first_ = 0;
  std::uint64_t last_ = 0;
  std::size_t size_;
};

}  // namespace ringscribe::detail
