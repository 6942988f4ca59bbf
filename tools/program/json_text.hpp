#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "base/utf8.hpp"
#include "sweep/hparam_values.hpp"

namespace ringscribe::program {

using Json = nlohmann::ordered_json;

/// JSON has no non-finite numbers, so those become the strings `"NaN"`, `"Infinity"` and
/// `"-Infinity"`. Strings are repaired as UTF-8. For a terminal the text is all ASCII, so that it
/// cannot contain a control character. A negative `indent` gives one line.
std::string json_text(Json document, int indent = -1);

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

/// An absent value is `null`, and a whole number has no fraction.
Json json_setting(const std::optional<detail::HparamValue>& value);

/// An object, from pairs of a name and a hyperparameter.
template <class Pairs>
Json json_settings(const Pairs& pairs) {
  Json object = Json::object();
  for (const auto& [name, value] : pairs) {
    object[detail::repair_utf8(name)] = json_setting(value);
  }
  return object;
}

}  // namespace ringscribe::program
