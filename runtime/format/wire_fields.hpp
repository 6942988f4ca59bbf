#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace ringscribe::detail {

/// Walks the fields of a protobuf message in place, because generated code would copy every tag and
/// picture. A property test checks that both ways of parsing give the same events.
class WireFields {
 public:
  /// A field's key is its number times eight, plus one of these.
  static constexpr std::uint64_t varint = 0;
  static constexpr std::uint64_t fixed64 = 1;
  static constexpr std::uint64_t delimited = 2;
  static constexpr std::uint64_t fixed32 = 5;

  /// Sets `malformed` if it meets bytes that are no field.
  WireFields(std::string_view message, bool& malformed) noexcept
      : rest_(message), malformed_(malformed) {}

  /// Moves to the next field, if there is one.
  [[gnu::always_inline]] bool next() noexcept {
    if (rest_.empty()) {
      return false;
    }
    if (!take_varint(rest_, key) || key < 8 || !take_content()) [[unlikely]] {
      malformed_ = true;
      return false;
    }
    return true;
  }

  [[gnu::always_inline]] static bool take_varint(std::string_view& from,
                                                 std::uint64_t& out) noexcept {
    out = 0;
    for (std::size_t i = 0; i < std::min<std::size_t>(from.size(), 10); ++i) {
      const auto byte = static_cast<std::uint8_t>(from[i]);
      out |= std::uint64_t{byte & 0x7FU} << (7 * i);
      if (byte < 0x80) {
        from.remove_prefix(i + 1);
        return true;
      }
    }
    return false;
  }

  std::uint64_t key = 0;
  /// The value of the current field, if it is a varint.
  std::uint64_t number = 0;
  /// The bytes of the current field, if it is not a varint.
  std::string_view bytes;

 private:
  [[gnu::always_inline]] bool take_content() noexcept {
    const std::uint64_t type = key % 8;
    if (type == varint) {
      return take_varint(rest_, number);
    }
    std::uint64_t size = type == fixed64 ? 8 : 4;
    const bool sized =
        type == delimited ? take_varint(rest_, size) : type == fixed64 || type == fixed32;
    if (!sized || size > rest_.size()) {
      return false;
    }
    bytes = rest_;
    bytes.remove_suffix(rest_.size() - size);
    rest_.remove_prefix(size);
    return true;
  }

  std::string_view rest_;
  bool& malformed_;
};

constexpr std::uint64_t wire_key(std::uint64_t field,
                                 std::uint64_t type = WireFields::delimited) noexcept {
  return (field * 8) + type;
}

inline void append_field(std::string& message, std::uint64_t field, std::string_view bytes) {
  for (std::uint64_t number : {wire_key(field), std::uint64_t{bytes.size()}}) {
    for (; number >= 0x80; number >>= 7U) {
      message += static_cast<char>(number | 0x80U);
    }
    message += static_cast<char>(number);
  }
  message += bytes;
}

}  // namespace ringscribe::detail
