#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/bytes.hpp"
#include "base/utf8.hpp"
#include "format/scalar_event.hpp"
#include "format/wire_fields.hpp"
#include "ringscribe/detail/tag_key.hpp"

namespace ringscribe::detail {

/// An event of the shape that nearly all have: a wall time, a step unless it is 0, and a summary
/// whose values are each a tag and a `simple_value`, perhaps followed by the double that
/// `exact_scalars` adds. Knowing where each byte must be is several times quicker than walking the
/// fields. A property test checks that both ways agree.
class PlainScalars {
 public:
  /// Returns whether `event` has that shape and is sound. If so, this object refers to it.
  [[gnu::always_inline]] bool match(std::string_view event) noexcept {
    constexpr std::size_t shortest = 1 + sizeof wall_time + 2 + entry_overhead;
    if (event.size() < shortest || event[0] != wire_key(1, WireFields::fixed64)) {
      return false;
    }
    // What precedes the last number turns most other events away at once.
    if (event[event.size() - 1 - sizeof(float)] != wire_key(2, WireFields::fixed32) &&
        event[event.size() - 1 - sizeof(double)] != exact_tensor.back()) {
      return false;
    }
    wall_time = load<double>(&event[1]);
    const char* at = &event[1 + sizeof wall_time];
    // Both varints and their keys are followed by at least one entry.
    const char* const end = event.data() + event.size();
    const char* const limit = end - entry_overhead;
    std::uint64_t number = 0;
    if (*at == wire_key(2, WireFields::varint) && !take_varint(at, limit, number)) {
      return false;
    }
    step = static_cast<std::int64_t>(number);
    if (*at != wire_key(5) || !take_varint(at, limit, number) || number != room(at, end)) {
      return false;
    }
    entries_ = {at, number};
    do {
      const char* const entry = at;
      if (!take_entry(at, end) ||
          (is_tensor(at, end) && !take_exact_entry(at, end, tag_of(entry)))) {
        return false;
      }
    } while (at != end);
    return true;
  }

  /// Calls `take(tag, number, serialized_value)` for each value.
  template <class Take>
  [[gnu::always_inline]] void for_each(Take take) const {
    const char* const end = entries_.data() + entries_.size();
    for (const char* at = entries_.data(); at != end;) {
      const std::string_view tag = tag_of(at);
      const std::string_view serialized(at + 2, tag.size() + entry_overhead - 2);
      at += tag.size() + entry_overhead;
      double number = load<float>(at - sizeof(float));
      if (is_tensor(at, end)) {
        at += tag.size() + exact_overhead;
        number = load<double>(at - sizeof(double));
      }
      take(tag, number, serialized);
    }
  }

  double wall_time = 0;
  std::int64_t step = 0;
  /// Of its record. It is for whoever calls `match` to set.
  std::uint64_t offset = 0;

 private:
  /// An entry is a key and a size, the tag's key and size, the tag, a key, and a float.
  static constexpr std::size_t entry_overhead = 9;
  /// What lies between the tag and the double in an exact entry: a float64 tensor of no axes.
  static constexpr std::string_view exact_tensor{"\x42\x0E\x08\x02\x12\x00\x22\x08", 8};
  static constexpr std::size_t exact_overhead =
      4 + exact_prefix.size() + exact_tensor.size() + sizeof(double);

  static std::size_t room(const char* at, const char* end) noexcept {
    return static_cast<std::size_t>(end - at);
  }

  static std::string_view tag_of(const char* entry) noexcept {
    return {entry + 4, load<std::uint8_t>(entry + 3)};
  }

  /// Whether there is an entry of `size` bytes that starts with its tag. Each size is one byte.
  [[gnu::always_inline]] static bool is_entry(const char* at, const char* end,
                                              std::size_t size) noexcept {
    return size - 2 < 0x80 && size <= room(at, end) &&
           (load<std::uint32_t>(at) & 0xFFFFFFU) ==
               (wire_key(1) | ((size - 2) << 8U) | (wire_key(1) << 16U));
  }

  /// Whether there is an entry with a tensor after its tag, so that it can only be an exact one.
  [[gnu::always_inline]] static bool is_tensor(const char* at, const char* end) noexcept {
    const std::size_t left = room(at, end);
    return left >= exact_overhead && 4 + tag_of(at).size() < left &&
           at[4 + tag_of(at).size()] == exact_tensor.front();
  }

  /// Moves `at` from a key to the end of the varint after it, which must not pass `limit`.
  [[gnu::always_inline]] static bool take_varint(const char*& at, const char* limit,
                                                 std::uint64_t& number) noexcept {
    number = 0;
    for (unsigned shift = 0; shift < 64 && ++at < limit; shift += 7) {
      const auto byte = load<std::uint8_t>(at);
      number |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) {
        ++at;
        return true;
      }
    }
    return false;
  }

  [[gnu::always_inline]] static bool take_entry(const char*& at, const char* end) noexcept {
    if (room(at, end) < entry_overhead) {
      return false;
    }
    const std::string_view tag = tag_of(at);
    if (!is_entry(at, end, tag.size() + entry_overhead) ||
        at[4 + tag.size()] != wire_key(2, WireFields::fixed32)) {
      return false;
    }
    // The bytes around the tag are ASCII too, so all but the shortest can be tested by words.
    const std::string_view around(at, tag.size() + 5);
    at += tag.size() + entry_overhead;
    return (around.size() >= 8 && words_are_ascii(around)) || is_utf8(tag);
  }

  [[gnu::always_inline]] static bool take_exact_entry(const char*& at, const char* end,
                                                      std::string_view tag) noexcept {
    if (!is_entry(at, end, tag.size() + exact_overhead) ||
        tag_of(at).size() != exact_prefix.size() + tag.size()) {
      return false;
    }
    const char* const own_tag = at + 4 + exact_prefix.size();
    at += tag.size() + exact_overhead;
    return std::memcmp(own_tag - exact_prefix.size(), exact_prefix.data(), exact_prefix.size()) ==
               0 &&
           TagKey(tag).matches(tag, {own_tag, tag.size()}) &&
           load<std::uint64_t>(own_tag + tag.size()) == load<std::uint64_t>(exact_tensor.data());
  }

  /// For at least 8 bytes, of which the first 4 are known to be.
  [[gnu::always_inline]] static bool words_are_ascii(std::string_view text) noexcept {
    auto bits = load<std::uint64_t>(&text[text.size() - 8]);
    for (std::size_t at = 4; at + 8 < text.size(); at += 8) {
      bits |= load<std::uint64_t>(&text[at]);
    }
    return (bits & 0x8080808080808080) == 0;
  }

  std::string_view entries_;
};

}  // namespace ringscribe::detail
