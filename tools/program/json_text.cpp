#include "program/json_text.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/utf8.hpp"
#include "program/console.hpp"

namespace ringscribe::program {

std::string json_string(std::string_view text) {
  static const bool ascii = output_is_terminal();
  return nlohmann::json(detail::repair_utf8(text)).dump(-1, ' ', ascii);
}

std::string json_number(double number) {
  if (std::isinf(number)) {
    return number > 0 ? "\"Infinity\"" : "\"-Infinity\"";
  }
  return std::isnan(number) ? "\"NaN\"" : nlohmann::json(number).dump();
}

std::string json_setting(const std::optional<detail::HparamValue>& value) {
  if (!value) {
    return "null";
  }
  if (const auto* const text = std::get_if<std::string>(&*value)) {
    return json_string(*text);
  }
  const auto* const number = std::get_if<double>(&*value);
  return number != nullptr && !std::isfinite(*number) ? json_number(*number)
                                                      : detail::text_of(*value);
}

}  // namespace ringscribe::program
