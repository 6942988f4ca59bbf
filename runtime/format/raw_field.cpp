#include "format/raw_field.hpp"

#include <cstddef>

#include "base/bytes.hpp"
#include "base/utf8.hpp"
#include "format/wire_fields.hpp"

namespace ringscribe::detail {
namespace {

/// The size of each number in a field, or 0 if it holds none. Protobuf allows a repeated field to
/// come packed or not, and in any number of parts.
constexpr std::size_t raw_number_size(std::uint64_t key) noexcept {
  switch (key) {
    case wire_key(2):
    case wire_key(2, WireFields::fixed64):
      return sizeof(double);
    case wire_key(3):
    case wire_key(3, WireFields::fixed32):
      return sizeof(float);
    default:
      return 0;
  }
}

}  // namespace

std::string_view RawField::parse(std::string_view message) {
  *this = {.bytes = message};
  bool malformed = false;
  for (WireFields field(message, malformed); field.next();) {
    if (field.key == wire_key(1)) {
      tag = field.bytes;
    } else if (field.key == wire_key(4, WireFields::varint)) {
      starts = field.number != 0;
    } else if (const std::size_t size = raw_number_size(field.key)) {
      if (field.bytes.size() % size != 0) {
        return "an event's raw values end inside a number";
      }
      count += field.bytes.size() / size;
    } else if (field.key / 8 <= 4) {
      malformed = true;
    }
  }
  if (malformed) {
    return "an event's raw values are malformed";
  }
  if (tag.empty()) {
    return "an event's raw values have no tag";
  }
  return is_utf8(tag) ? "" : "the tag of an event's raw values is not valid UTF-8";
}

void RawField::append_to(std::vector<EventValue>& values) const {
  bool malformed = false;
  for (WireFields field(bytes, malformed); field.next();) {
    const std::size_t size = raw_number_size(field.key);
    for (std::size_t at = 0; size != 0 && at < field.bytes.size(); at += size) {
      const char* const number = &field.bytes[at];
      values.push_back(
          {.tag = tag,
           .kind = Kind::scalar,
           .number = size == sizeof(double) ? load<double>(number) : double{load<float>(number)}});
    }
  }
}

}  // namespace ringscribe::detail
