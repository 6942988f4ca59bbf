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

}  // namespace ringscribe::program
