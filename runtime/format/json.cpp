#include "format/json.hpp"

#include <nlohmann/json.hpp>

namespace ringscribe::detail {

bool is_json(std::string_view text) {
  // The parser would take a NUL for the end.
  return text.find('\0') == std::string_view::npos && nlohmann::json::accept(text);
}

}  // namespace ringscribe::detail
