#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <ranges>
#include <string>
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
  /// How many numbers it stands for. That is its weight wherever a mean of its tag is taken.
  [[nodiscard]] std::size_t count() const noexcept { return array_ ? array_->size() : 1; }

 private:
  double number_ = 0;
  std::optional<ArrayView> array_;
};

template <class T>
struct Named {
  std::string name;
  T value;
};

/// The argument of a helper that takes several named values: a braced list of `{name, value}`, or
/// any range of such pairs, such as a `std::map`.
template <class T>
class NamedList {
 public:
  NamedList() = default;
  NamedList(std::initializer_list<Named<T>> values) : values_(values) {}

  template <std::ranges::input_range R>
  NamedList(const R& pairs) {
    for (const auto& [name, value] : pairs) {
      values_.push_back({std::string(name), value});
    }
  }

  [[nodiscard]] auto begin() const noexcept { return values_.begin(); }
  [[nodiscard]] auto end() const noexcept { return values_.end(); }

 private:
  std::vector<Named<T>> values_;
};

}  // namespace ringscribe
