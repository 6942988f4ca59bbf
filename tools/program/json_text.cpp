#include "program/json_text.hpp"

#include <cmath>
#include <cstdint>
#include <variant>

#include "program/console.hpp"

namespace ringscribe::program {
namespace {

void make_printable(Json& value) {
  if (value.is_structured()) {
    for (Json& member : value) {
      make_printable(member);
    }
  } else if (value.is_string()) {
    value = detail::repair_utf8(value.get_ref<const std::string&>());
  } else if (const double number = value.is_number() ? value.get<double>() : 0;
             std::isinf(number)) {
    value = number > 0 ? "Infinity" : "-Infinity";
  } else if (std::isnan(number)) {
    value = "NaN";
  }
}

}  // namespace

std::string json_text(Json document, int indent) {
  static const bool ascii = output_is_terminal();
  make_printable(document);
  return document.dump(indent, ' ', ascii);
}

Json json_setting(const std::optional<detail::HparamValue>& value) {
  if (!value) {
    return nullptr;
  }
  const auto* const number = std::get_if<double>(&*value);
  if (number != nullptr && std::abs(*number) < 0x1p63 && *number == std::trunc(*number)) {
    return static_cast<std::int64_t>(*number);
  }
  return std::visit([](const auto& held) { return Json(held); }, *value);
}

}  // namespace ringscribe::program
