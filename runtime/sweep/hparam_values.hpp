#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "base/bytes.hpp"
#include "base/utf8.hpp"
#include "format/wire_fields.hpp"
#include "ringscribe/reader.hpp"

namespace ringscribe::detail {

using HparamValue = std::variant<bool, double, std::string>;
/// Names and strings are valid UTF-8.
using Hparams = std::map<std::string, HparamValue>;

/// A number has the fewest digits that give it back.
inline std::string text_of(const HparamValue& value) {
  if (const double* const number = std::get_if<double>(&value)) {
    std::array<char, 32> digits{};
    return {digits.data(), std::to_chars(digits.begin(), digits.end(), *number).ptr};
  }
  if (const bool* const flag = std::get_if<bool>(&value)) {
    return *flag ? "true" : "false";
  }
  return std::get<std::string>(value);
}

/// Equal for equal values, NaN too, and never empty.
inline std::string key_of(const HparamValue& value) {
  return std::to_string(value.index()) + text_of(value);
}

/// Returns nothing unless `value` is the start of a session. A setting that is not a number, a
/// string or a bool is absent, as it is on the dashboard.
inline std::optional<Hparams> hparams_in(const EventValue& value) {
  // Value.metadata, Metadata.plugin, Plugin.content and HparamsContent.session_start.
  const auto plugin = field_in(field_in(value.bytes, 9), 1);
  const auto start = field_in(field_in(plugin, 2), 3);
  if (field_in(plugin, 1) != "hparams" || !start) {
    return std::nullopt;
  }
  Hparams hparams;
  bool malformed = false;
  for (WireFields entry(*start, malformed); entry.next();) {
    if (entry.key != wire_key(1)) {
      continue;
    }
    const std::string name = repair_utf8(field_in(entry.bytes, 1).value_or(""));
    for (WireFields setting(field_in(entry.bytes, 2).value_or(""), malformed); setting.next();) {
      if (setting.key == wire_key(2, WireFields::fixed64)) {
        hparams[name] = load<double>(setting.bytes.data());
      } else if (setting.key == wire_key(3)) {
        hparams[name] = repair_utf8(setting.bytes);
      } else if (setting.key == wire_key(4, WireFields::varint)) {
        hparams[name] = setting.number != 0;
      }
    }
  }
  return hparams;
}

}  // namespace ringscribe::detail
