#include "format/tensor_number.hpp"

#include <algorithm>
#include <array>

#include "base/bytes.hpp"
#include "format/events.hpp"
#include "format/wire_fields.hpp"
#include "media/elements.hpp"

namespace ringscribe::detail {
namespace {

bool has_one_element(std::string_view shape, bool& malformed) {
  bool one = true;
  for (WireFields axes(shape, malformed); axes.next();) {
    if (axes.key == wire_key(2)) {
      std::uint64_t size = 0;
      for (WireFields axis(axes.bytes, malformed); axis.next();) {
        size = axis.key == wire_key(1, WireFields::varint) ? axis.number : size;
      }
      one = one && size == 1;
    }
  }
  return one;
}

}  // namespace

std::optional<double> tensor_number(std::string_view tensor, bool& malformed) {
  std::uint64_t type = 0;
  bool one = true;
  bool has_halves = false;
  // However the element is encoded, it begins with its little-endian bytes. If absent, it is zero.
  std::array<char, 8> element{};
  for (WireFields field(tensor, malformed); field.next();) {
    const std::uint64_t id = field.key / 8;
    const bool is_varint = field.key % 8 == WireFields::varint;
    const bool holds_varints = id == 7 || id == 10 || id == 11 || id == 13 || id == 16 || id == 17;
    if (field.key == wire_key(1, WireFields::varint)) {
      type = field.number;
    } else if (field.key == wire_key(2)) {
      one = has_one_element(field.bytes, malformed);
    } else if (id >= 4 && id <= 6 && !is_varint) {
      field.bytes.copy(element.data(), element.size());
    } else if (holds_varints && (is_varint || field.unpack_first())) {
      store(element.data(), field.number);
      has_halves = id == 13;
    }
  }
  if (one && type == wire::Tensor::TYPE_FLOAT32) [[likely]] {
    return load<float>(element.data());
  }
  // torch gives a half as the bits of a float, where TensorFlow gives its own 16.
  if (one && has_halves && load<std::uint32_t>(element.data()) > 0xFFFF) {
    return load<float>(element.data());
  }
  const auto* const found = std::ranges::find_if(
      tensor_types, [type](auto known) { return static_cast<std::uint64_t>(known) == type; });
  if (!one || found == tensor_types.end()) {
    return std::nullopt;
  }
  double number = 0;
  convert_elements(element.data(), static_cast<DType>(found - tensor_types.begin()), {&number, 1});
  return number;
}

}  // namespace ringscribe::detail
