#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sweep/hparam_values.hpp"

namespace ringscribe::program {

/// Returns a JSON string, including the quotes. For a terminal it is all ASCII, so that it cannot
/// contain a control character.
std::string json_string(std::string_view text);
/// JSON has no non-finite numbers, so those become the strings `"NaN"`, `"Infinity"` and
/// `"-Infinity"`.
std::string json_number(double number);
/// An absent value is `null`.
std::string json_setting(const std::optional<detail::HparamValue>& value);

/// An object, from pairs of a name and a hyperparameter.
template <class Pairs>
std::string json_settings(const Pairs& pairs) {
  std::string text;
  for (const auto& [name, value] : pairs) {
    text += (text.empty() ? "" : ", ") + json_string(name) + ": " + json_setting(value);
  }
  return '{' + text + '}';
}

}  // namespace ringscribe::program
