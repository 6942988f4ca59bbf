#include "base/escape.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "base/crc32c.hpp"
#include "base/utf8.hpp"

namespace ringscribe::detail {
namespace {

bool is_letter_or_digit(char c) noexcept {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

bool is_ascii(char c) noexcept { return static_cast<std::uint8_t>(c) < 0x80; }

/// Keeps letters, digits and `plain`. Other ASCII goes through `escape`.
template <class Escape>
std::string escape_ascii(std::string_view text, std::string_view plain, Escape escape) {
  std::string result;
  for (const char c : repair_utf8(text)) {
    if (!is_ascii(c) || is_letter_or_digit(c) || plain.find(c) != std::string_view::npos) {
      result += c;
    } else {
      result += escape(static_cast<std::uint8_t>(c));
    }
  }
  return result;
}

std::string with_hex(std::string_view prefix, std::uint8_t byte) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  return std::string(prefix) + digits[byte / 16] + digits[byte % 16];
}

}  // namespace

std::string escape_markup(std::string_view text, bool multiline) {
  return escape_ascii(text, multiline ? " ,/=\n\t" : " ,/=", [](std::uint8_t byte) {
    return byte < ' ' || byte == 0x7F ? std::string(" ") : with_hex("&#x", byte) + ';';
  });
}

std::string hide_from_tensorboard(std::string name) {
  for (auto at = name.find("tfevents"); at != std::string::npos; at = name.find("tfevents")) {
    name.replace(at, 1, "%74");
  }
  return name;
}

std::string escape_file_name(std::string_view text) {
  std::string name =
      escape_ascii(text, "-_.", [](std::uint8_t byte) { return with_hex("%", byte); });
  if (name.starts_with('.')) {
    name.replace(0, 1, "%2E");
  }
  name = hide_from_tensorboard(std::move(name));
  if (constexpr std::size_t longest = 200; name.size() > longest) {
    name = repair_utf8(name.substr(0, longest)) + '~' + std::to_string(portable_crc32c(text));
  }
  return name.empty() ? "%" : name;
}

std::string escape_tsv(std::string_view text) {
  std::string cell = repair_utf8(text);
  std::ranges::replace_if(cell, [](char c) { return is_ascii(c) && c < ' '; }, ' ');
  // The projector skips blank lines, which would shift every later label.
  return is_blank(cell) ? "(empty)" : cell;
}

std::string quote_pbtxt(std::string_view text) {
  std::string quoted = "\"";
  quoted += escape_ascii(text, " %-./:_~", [](std::uint8_t byte) { return with_hex("\\x", byte); });
  return quoted + '"';
}

}  // namespace ringscribe::detail
