#pragma once

#include <concepts>
#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "ringscribe/array_view.hpp"
#include "ringscribe/detail/export.hpp"

namespace ringscribe {

/// A number, or an array that stands for its mean.
class RINGSCRIBE_API Metric {
 public:
  template <class T>
    requires std::is_arithmetic_v<T>
  Metric(T number) noexcept : number_(static_cast<double>(number)) {}

  template <std::convertible_to<ArrayView> A>
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): constrained
  Metric(A&& array) : array_(std::in_place, std::forward<A>(array)) {}

  /// NaN for an empty array.
  [[nodiscard]] double value() const;

 private:
  double number_ = 0;
  std::optional<ArrayView> array_;
};

/// A value under a name that it does not own.
template <class T>
struct Named {
  std::string_view name;
  T value;
};

/// The argument of a helper that takes several named values: a braced list of `{name, value}`, or a
/// vector of `Named`. It refers to them without owning them, so make it in the call.
template <class T>
class NamedList : public std::span<const Named<T>> {
 public:
  NamedList() = default;
  NamedList(std::initializer_list<Named<T>> values) noexcept
      : std::span<const Named<T>>(values.begin(), values.size()) {}
  NamedList(const std::vector<Named<T>>& values) noexcept : std::span<const Named<T>>(values) {}
};

}  // namespace ringscribe
