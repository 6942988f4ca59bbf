#pragma once

#include <cstdint>
#include <optional>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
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
      : reader_(message.data(), message.size()), malformed_(malformed) {}

  /// Moves to the next field, if there is one.
  [[gnu::always_inline]] bool next() noexcept {
    try {
      if (!reader_.next()) {
        return false;
      }
      key = reader_.tag_and_type();
      take_content();
      return true;
    } catch (const protozero::exception&) {
      malformed_ = true;
      return false;
    }
  }

  /// Sets `number` to the first of the varints that are packed in `bytes`, if there is one.
  bool unpack_first() noexcept {
    try {
      const char* at = bytes.data();
      number = protozero::decode_varint(&at, at + bytes.size());
      return true;
    } catch (const protozero::exception&) {
      return false;
    }
  }

  std::uint64_t key = 0;
  /// The value of the current field, if it is a varint.
  std::uint64_t number = 0;
  /// The bytes of the current field, if it is not a varint.
  std::string_view bytes;

 private:
  [[gnu::always_inline]] void take_content() {
    if (key % 8 == varint) {
      number = reader_.get_uint64();
    } else if (key % 8 == delimited) {
      const protozero::data_view view = reader_.get_view();
      bytes = {view.data(), view.size()};
    } else {
      const char* const first = reader_.data().data();
      reader_.skip();
      bytes = {first, reader_.data().data()};
    }
  }

  protozero::pbf_reader reader_;
  bool& malformed_;
};

constexpr std::uint64_t wire_key(std::uint64_t field,
                                 std::uint64_t type = WireFields::delimited) noexcept {
  return (field * 8) + type;
}

/// The last field of that number that holds bytes, among those before any that is malformed.
inline std::optional<std::string_view> field_in(std::optional<std::string_view> message,
                                                std::uint64_t number) noexcept {
  std::optional<std::string_view> found;
  bool malformed = false;
  for (WireFields field(message.value_or(""), malformed); field.next();) {
    found = field.key == wire_key(number) ? field.bytes : found;
  }
  return found;
}

inline void append_field(std::string& message, std::uint64_t field, std::string_view bytes) {
  protozero::pbf_writer(message).add_bytes(static_cast<protozero::pbf_tag_type>(field),
                                           bytes.data(), bytes.size());
}

}  // namespace ringscribe::detail
