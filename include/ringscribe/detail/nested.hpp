#pragma once

// Named values inside named groups, whose tags are joined with slashes.

#include <concepts>
#include <initializer_list>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "ringscribe/array_view.hpp"

namespace ringscribe::detail {

/// One element of a braced list: a name, and a value or another list. It lasts for one call.
template <class T>
struct Nested {
  template <Gives<T> V>
  Nested(std::string_view key, V&& given)
      : name(key), value(detail::convert<T>(std::forward<V>(given))) {}
  Nested(std::string_view key, T given) : name(key), value(std::move(given)) {}
  Nested(std::string_view key, std::initializer_list<Nested> list) : name(key), inside(list) {}

  std::string_view name;
  std::optional<T> value;
  std::initializer_list<Nested> inside;
};

template <class T>
inline constexpr bool is_nested = false;
template <class T>
inline constexpr bool is_nested<Nested<T>> = true;

template <class R>
concept NamedRange = std::ranges::input_range<R> && requires(std::ranges::range_value_t<R> pair) {
  { pair.first } -> std::convertible_to<std::string_view>;
};

/// Calls `visit(tag, value)` for each value in a range of named values and of such ranges. Only
/// the tags inside a group are allocated.
template <class Range, class Visit>
void for_each_named(Range&& range, const Visit& visit, std::string_view prefix = {}) {
  const auto take = [&](std::string_view name, auto&& value) {
    using Element = std::remove_cvref_t<decltype(value)>;
    if constexpr (NamedRange<Element> ||
                  requires { requires is_nested<typename Element::value_type>; }) {
      for_each_named(value, visit, std::string(prefix).append(name) + '/');
    } else if (prefix.empty()) {
      visit(name, value);
    } else {
      visit(std::string(prefix).append(name), value);
    }
  };
  for (auto&& element : range) {
    if constexpr (is_nested<std::remove_cvref_t<decltype(element)>>) {
      element.value ? take(element.name, *element.value) : take(element.name, element.inside);
    } else {
      auto&& [name, value] = element;
      // A number may be a bit-field, which only a copy can be passed of.
      if constexpr (std::is_arithmetic_v<std::remove_cvref_t<decltype(value)>>) {
        take(name, static_cast<std::remove_cvref_t<decltype(value)>>(value));
      } else {
        take(name, value);
      }
    }
  }
}

}  // namespace ringscribe::detail
