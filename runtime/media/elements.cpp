#include "media/elements.hpp"

#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <utility>

#include "base/bytes.hpp"

namespace ringscribe::detail {
namespace {

/// In the order of `DType`.
constexpr std::array<std::string_view, 13> type_names{
    "float16", "bfloat16", "float32", "float64", "int8",   "int16", "int32",
    "int64",   "uint8",    "uint16",  "uint32",  "uint64", "bool"};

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

template <class T>
void widen(const char* from, std::span<std::int64_t> out) noexcept {
  for (std::int64_t& value : out) {
    value = static_cast<std::int64_t>(load<T>(from));  // NOLINT(*-signed-char-misuse): a number
    from += sizeof(T);
  }
}

/// Copies `count` elements of an array with gaps, from the one at `first` in row-major order.
template <std::int64_t Size>
void gather_of_size(const ArrayView& array, std::int64_t first, std::int64_t count,
                    char* out) noexcept {
  const Dims shape = array.shape();
  const Dims strides = array.strides();
  const std::size_t last = array.rank() - 1;
  std::array<std::int64_t, Dims::max_rank> index{};
  for (std::size_t axis = last + 1; first != 0; first /= shape[axis]) {
    --axis;
    index[axis] = first % shape[axis];
  }
  // In elements, as the strides are.
  std::int64_t row = 0;
  for (std::size_t axis = 0; axis < last; ++axis) {
    row += index[axis] * strides[axis];
  }
  const char* const data = static_cast<const char*>(array.data());
  const std::int64_t width = shape[last];
  const std::int64_t stride = strides[last];
  for (std::int64_t column = index[last]; count != 0; column = 0) {
    const std::int64_t run = std::min(count, width - column);
    const char* const from = data + ((row + (column * stride)) * Size);
    if (stride == 1) {
      out = std::copy_n(from, run * Size, out);
    } else {
      for (std::int64_t i = 0; i < run; ++i) {
        out = std::copy_n(from + (i * stride * Size), Size, out);
      }
    }
    count -= run;
    for (std::size_t axis = last; axis-- > 0; index[axis] = 0) {
      if (++index[axis] < shape[axis]) {
        row += strides[axis];
        break;
      }
      row -= (shape[axis] - 1) * strides[axis];
    }
  }
}

void gather(const ArrayView& array, std::size_t first, std::size_t count, char* out) noexcept {
  constexpr std::array by_size{gather_of_size<1>, gather_of_size<2>, gather_of_size<4>,
                               gather_of_size<8>};
  by_size[static_cast<std::size_t>(std::countr_zero(element_size(array.dtype())))](
      array, static_cast<std::int64_t>(first), static_cast<std::int64_t>(count), out);
}

/// Calls `convert_run(from, part)` for parts of `out`, with their elements one after another.
template <class T, class Convert>
void read_any_layout(const ArrayView& array, std::size_t first, std::span<T> out,
                     Convert convert_run) noexcept {
  const std::size_t size = element_size(array.dtype());
  if (array.contiguous()) {
    convert_run(static_cast<const char*>(array.data()) + (first * size), out);
    return;
  }
  constexpr std::size_t most = 256;
  std::array<char, most * 8> gathered;
  for (std::size_t done = 0; done < out.size(); done += most) {
    const std::span part = out.subspan(done, std::min(most, out.size() - done));
    gather(array, first + done, part.size(), gathered.data());
    convert_run(gathered.data(), part);
  }
}

}  // namespace

std::string describe(const ArrayView& array) {
  std::string text(type_names[static_cast<std::size_t>(array.dtype())]);
  text += '[';
  for (std::size_t axis = 0; axis < array.rank(); ++axis) {
    text += axis == 0 ? "" : ", ";
    text += std::to_string(array.shape()[axis]);
  }
  return text + ']';
}

void copy_elements(const ArrayView& array, void* out) noexcept {
  auto* to = static_cast<char*>(out);
  if (array.contiguous()) {
    std::ranges::copy(bytes_of(array), to);
  } else {
    gather(array, 0, array.size(), to);
  }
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
  static_assert(converters.size() == type_names.size());
  converters[static_cast<std::size_t>(dtype)](from, out);
}

void read_doubles(const ArrayView& array, std::size_t first, std::span<double> out) noexcept {
  read_any_layout(array, first, out, [&array](const char* from, std::span<double> part) {
    convert_elements(from, array.dtype(), part);
  });
}

void read_integers(const ArrayView& array, std::size_t first,
                   std::span<std::int64_t> out) noexcept {
  /// In the order of `DType`.
  constexpr std::array converters{widen<std::int8_t>,   widen<std::int16_t>, widen<std::int32_t>,
                                  widen<std::int64_t>,  widen<std::uint8_t>, widen<std::uint16_t>,
                                  widen<std::uint32_t>, widen<std::uint64_t>};
  read_any_layout(
      array, first, out,
      converters[static_cast<std::size_t>(array.dtype()) - static_cast<std::size_t>(DType::int8)]);
}

void read_flags(const ArrayView& array, std::size_t first, std::span<std::uint8_t> out) noexcept {
  std::array<double, 256> numbers;
  for (std::size_t done = 0; done < out.size(); done += numbers.size()) {
    const std::span part(numbers.data(), std::min(numbers.size(), out.size() - done));
    read_doubles(array, first + done, part);
    std::ranges::transform(part, &out[done], [](double number) { return number != 0; });
  }
}

ArrayView row_of(const ArrayView& array, std::size_t index) {
  const std::int64_t offset =
      static_cast<std::int64_t>(index * element_size(array.dtype())) * array.strides()[0];
  return {static_cast<const char*>(array.data()) + offset, array.dtype(),
          std::span(array.shape()).subspan(1), std::span(array.strides()).subspan(1)};
}

}  // namespace ringscribe::detail
