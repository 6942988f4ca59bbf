#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "ringscribe/detail/export.hpp"

namespace ringscribe {

enum class DType : std::uint8_t {
  float16,
  bfloat16,
  float32,
  float64,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  boolean,
};

namespace detail {

struct ArrayAccess;

template <class T>
concept Element = std::is_arithmetic_v<T> && sizeof(T) <= sizeof(double);

template <Element T>
consteval DType dtype_of() {
  if constexpr (std::same_as<T, bool>) {
    return DType::boolean;
  } else if constexpr (std::floating_point<T>) {
    return sizeof(T) == sizeof(float) ? DType::float32 : DType::float64;
  } else {
    const DType narrowest = std::is_signed_v<T> ? DType::int8 : DType::uint8;
    return static_cast<DType>(static_cast<int>(narrowest) + std::countr_zero(sizeof(T)));
  }
}

/// The optional headers specialize this for other libraries' arrays, with a function `view`.
template <class T>
struct ArrayAdapter {};

template <class T>
concept ForeignArray =
    requires(T&& array) { ArrayAdapter<std::remove_cvref_t<T>>::view(std::forward<T>(array)); };

/// Throws `std::invalid_argument`.
[[noreturn]] RINGSCRIBE_API void refuse_array(const char* problem);

template <class R>
concept ElementRange = !ForeignArray<R> && std::ranges::contiguous_range<const R> &&
                       std::ranges::sized_range<const R> && Element<std::ranges::range_value_t<R>>;

}  // namespace detail

/// A shape or a list of strides: `{height, width, 3}`, or any range of integers.
class RINGSCRIBE_API Dims {
 public:
  static constexpr std::size_t max_rank = 8;

  Dims() = default;

  template <std::integral... N>
    requires(sizeof...(N) <= max_rank)
  Dims(N... sizes) noexcept : sizes_{static_cast<std::int64_t>(sizes)...}, rank_(sizeof...(N)) {}

  template <std::ranges::input_range R>
    requires std::integral<std::ranges::range_value_t<R>>
  Dims(const R& sizes) {
    for (const auto size : sizes) {
      push_back(static_cast<std::int64_t>(size));
    }
  }

  /// Throws `std::invalid_argument` past `max_rank`.
  void push_back(std::int64_t size);

  [[nodiscard]] std::size_t size() const noexcept { return rank_; }
  [[nodiscard]] const std::int64_t* begin() const noexcept { return sizes_.data(); }
  [[nodiscard]] const std::int64_t* end() const noexcept { return sizes_.data() + rank_; }
  std::int64_t operator[](std::size_t axis) const noexcept { return sizes_[axis]; }
  bool operator==(const Dims&) const = default;

 private:
  std::array<std::int64_t, max_rank> sizes_{};
  std::size_t rank_ = 0;
};

/// An array in host memory. A recording call copies the elements before it returns, unless the
/// view was made from a moved vector: that is kept instead. Constructors throw
/// `std::invalid_argument` for a negative size or a shape that does not fit the data.
class RINGSCRIBE_API ArrayView {
 public:
  /// An empty vector of floats.
  ArrayView() = default;

  /// Strides count elements and may be zero or negative. Without them the array is row-major.
  ArrayView(const void* data, DType dtype, const Dims& shape, const Dims& strides = {});

  template <detail::Element T>
  ArrayView(const T* data, const Dims& shape, const Dims& strides = {})
      : ArrayView(data, detail::dtype_of<T>(), shape, strides) {}

  /// Views a span, vector or array as a one-dimensional array.
  template <detail::ElementRange R>
  ArrayView(const R& values) : ArrayView(std::ranges::data(values), std::ranges::size(values)) {}

  template <detail::Element T, class Allocator>
    requires(!std::same_as<T, bool>)
  ArrayView(std::vector<T, Allocator>&& values)
      : ArrayView(std::make_shared<const std::vector<T, Allocator>>(std::move(values))) {}

  /// Copies the listed values, and owns the copy.
  template <detail::Element T>
  ArrayView(std::initializer_list<T> values) : ArrayView(std::vector<T>(values)) {}

  /// Copies the values, because `std::vector<bool>` packs them into bits.
  ArrayView(const std::vector<bool>& values);

  /// Takes a tensor of libtorch, Eigen or DLPack, once the header for that library is included.
  template <detail::ForeignArray T>
  ArrayView(T&& array)  // NOLINT(bugprone-forwarding-reference-overload): constrained
      : ArrayView(detail::ArrayAdapter<std::remove_cvref_t<T>>::view(std::forward<T>(array))) {}

  /// Keeps `owner` alive as long as the view, so that a callable can return a view of what it has
  /// made. A call still copies the elements, because others may change them.
  template <class Owner>
  ArrayView(ArrayView values, std::shared_ptr<Owner> owner) : ArrayView(std::move(values)) {
    share(std::move(owner));
  }

  /// Gives the elements of a row-major array another shape: `{pixels, {height, width, 3}}`.
  ArrayView(ArrayView values, const Dims& shape);

  [[nodiscard]] const void* data() const noexcept { return data_; }
  [[nodiscard]] DType dtype() const noexcept { return dtype_; }
  [[nodiscard]] const Dims& shape() const noexcept { return shape_; }
  [[nodiscard]] const Dims& strides() const noexcept { return strides_; }
  [[nodiscard]] std::size_t rank() const noexcept { return shape_.size(); }
  /// The number of elements.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] std::size_t size_bytes() const noexcept;
  /// Whether the elements lie in row-major order with no gaps.
  [[nodiscard]] bool contiguous() const noexcept;
  /// Whether only this view and its copies have the elements, so that a call need not copy them.
  [[nodiscard]] bool owns_data() const noexcept { return owner_ != nullptr && !shared_; }

 private:
  friend struct detail::ArrayAccess;

  void share(std::shared_ptr<const void> owner);

  template <class Vector>
  explicit ArrayView(std::shared_ptr<const Vector> values) : ArrayView(*values) {
    owner_ = std::move(values);
  }

  const void* data_ = nullptr;
  DType dtype_ = DType::float32;
  bool shared_ = false;
  Dims shape_{0};
  Dims strides_{1};
  std::size_t size_ = 0;
  std::shared_ptr<const void> owner_;
};

namespace detail {

/// Throws `std::invalid_argument` unless there is exactly one.
RINGSCRIBE_API double only_element(const ArrayView& array);

/// Another library's array stands for a number too, if it has one element.
template <class V, class T>
concept Gives = std::convertible_to<V, T> || (std::same_as<T, double> && ForeignArray<V>);

template <class T, class V>
T convert(V&& value) {
  if constexpr (ForeignArray<V> && !std::convertible_to<V, T>) {
    return detail::only_element(std::forward<V>(value));
  } else {
    return static_cast<T>(std::forward<V>(value));
  }
}

template <class V>
double to_number(V&& value) {
  return detail::convert<double>(std::forward<V>(value));
}

}  // namespace detail

/// An array that may be absent. Unlike a plain `std::optional`, it can be initialized from the same
/// braced lists as an `ArrayView`.
struct OptionalArray : std::optional<ArrayView> {
  OptionalArray() = default;
  OptionalArray(std::nullopt_t /*none*/) noexcept {}

  template <std::convertible_to<ArrayView> A>
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): constrained
  OptionalArray(A&& values) : optional(std::in_place, std::forward<A>(values)) {}

  template <detail::Element T>
  OptionalArray(std::initializer_list<T> values) : optional(std::in_place, values) {}

  OptionalArray(ArrayView values, const Dims& shape)
      : optional(std::in_place, std::move(values), shape) {}

  template <detail::Element T>
  OptionalArray(const T* data, const Dims& shape, const Dims& strides = {})
      : optional(std::in_place, data, shape, strides) {}

  OptionalArray(const void* data, DType dtype, const Dims& shape, const Dims& strides = {})
      : optional(std::in_place, data, dtype, shape, strides) {}
};

}  // namespace ringscribe
