#include "encode/elements.hpp"

#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>

#include "base/bytes.hpp"

namespace ringscribe::detail {
namespace {

struct TypeFacts {
  std::string_view name;
  std::size_t size;
};

/// In the order of `DType`.
constexpr std::array<TypeFacts, 13> types{{{"float16", 2},
                                           {"bfloat16", 2},
                                           {"float32", 4},
                                           {"float64", 8},
                                           {"int8", 1},
                                           {"int16", 2},
                                           {"int32", 4},
                                           {"int64", 8},
                                           {"uint8", 1},
                                           {"uint16", 2},
                                           {"uint32", 4},
                                           {"uint64", 8},
                                           {"bool", 1}}};

double from_float16(std::uint16_t bits) noexcept {
  const unsigned exponent = (bits >> 10U) & 0x1FU;
  const unsigned fraction = bits & 0x3FFU;
  double magnitude = 0;
  if (exponent == 0x1F) {
    magnitude = fraction == 0 ? std::numeric_limits<double>::infinity()
                              : std::numeric_limits<double>::quiet_NaN();
  } else if (exponent == 0) {
    magnitude = fraction * 0x1p-24;
  } else {
    magnitude = (fraction + 0x400U) * 0x1p-25 * (1U << exponent);
  }
  return (bits & 0x8000U) != 0 ? -magnitude : magnitude;
}

double from_bfloat16(std::uint16_t bits) noexcept {
  return std::bit_cast<float>(static_cast<std::uint32_t>(bits) << 16U);
}

double from_bool(std::uint8_t byte) noexcept { return byte != 0 ? 1 : 0; }

template <class T>
double from_number(T number) noexcept {
  return static_cast<double>(number);
}

template <class T, double (*Convert)(T) noexcept = from_number<T>>
void convert(const char* from, std::span<double> out) noexcept {
  for (double& value : out) {
    value = Convert(load<T>(from));
    from += sizeof(T);
  }
}

/// Copies the part of `array` at `from` that spans `axis` and the axes after it.
template <std::size_t Size>
char* gather(const ArrayView& array, std::size_t axis, const char* from, char* out) noexcept {
  const std::int64_t count = array.shape()[axis];
  const std::int64_t stride = array.strides()[axis] * static_cast<std::int64_t>(Size);
  const bool innermost = axis + 1 == array.rank();
  if (innermost && stride == Size) {
    return std::copy_n(from, count * stride, out);
  }
  for (std::int64_t i = 0; i < count; ++i) {
    const char* const part = from + (i * stride);
    out = innermost ? std::copy_n(part, Size, out) : gather<Size>(array, axis + 1, part, out);
  }
  return out;
}

}  // namespace

std::size_t element_size(DType dtype) noexcept {
  return types[static_cast<std::size_t>(dtype)].size;
}

std::string describe(const ArrayView& array) {
  std::string text(types[static_cast<std::size_t>(array.dtype())].name);
  text += '[';
  for (std::size_t axis = 0; axis < array.rank(); ++axis) {
    text += axis == 0 ? "" : ", ";
    text += std::to_string(array.shape()[axis]);
  }
  return text + ']';
}

void copy_elements(const ArrayView& array, void* out) noexcept {
  const auto* from = static_cast<const char*>(array.data());
  auto* to = static_cast<char*>(out);
  if (array.contiguous()) {
    std::copy_n(from, array.size_bytes(), to);
    return;
  }
  constexpr std::array by_size{gather<1>, gather<2>, gather<4>, gather<8>};
  by_size[static_cast<std::size_t>(std::countr_zero(element_size(array.dtype())))](array, 0, from,
                                                                                   to);
}

void convert_elements(const char* from, DType dtype, std::span<double> out) noexcept {
  /// In the order of `DType`.
  constexpr std::array converters{convert<std::uint16_t, from_float16>,
                                  convert<std::uint16_t, from_bfloat16>,
                                  convert<float>,
                                  convert<double>,
                                  convert<std::int8_t>,
                                  convert<std::int16_t>,
                                  convert<std::int32_t>,
                                  convert<std::int64_t>,
                                  convert<std::uint8_t>,
                                  convert<std::uint16_t>,
                                  convert<std::uint32_t>,
                                  convert<std::uint64_t>,
                                  convert<std::uint8_t, from_bool>};
  static_assert(converters.size() == types.size());
  converters[static_cast<std::size_t>(dtype)](from, out);
}

void read_doubles(const ArrayView& array, std::size_t first, std::span<double> out) noexcept {
  convert_elements(static_cast<const char*>(array.data()) + (first * element_size(array.dtype())),
                   array.dtype(), out);
}

}  // namespace ringscribe::detail
