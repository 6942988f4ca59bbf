#include "base/utf8.hpp"

#include <array>
#include <bit>
#include <cstdint>

#include "base/bytes.hpp"

namespace ringscribe::detail {
namespace {

struct Character {
  char32_t code = 0;
  /// 0 when the first byte starts no valid character.
  std::size_t length = 0;
};

Character first_character(std::string_view text) noexcept {
  const auto lead = static_cast<std::uint8_t>(text.front());
  if (lead < 0x80) {
    return {lead, 1};
  }
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) {
    return {};
  }
  char32_t code = lead & (0x7FU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    const auto bits = static_cast<std::uint8_t>(byte);
    if ((bits & 0xC0U) != 0x80U) {
      return {};
    }
    code = (code << 6U) | (bits & 0x3FU);
  }
  constexpr std::array<char32_t, 5> least_of_length{0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  if (code < least_of_length[length] || code > 0x10FFFF || surrogate) {
    return {};
  }
  return {code, length};
}

/// Copies the characters that `keep` accepts, and has `replace` append something for other bytes.
template <class Keep, class Replace>
std::string rewrite(std::string_view text, Keep keep, Replace replace) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const Character next = first_character(text);
    if (next.length != 0 && keep(next.code)) {
      result += text.substr(0, next.length);
      text.remove_prefix(next.length);
    } else {
      replace(result, static_cast<std::uint8_t>(text.front()));
      text.remove_prefix(1);
    }
  }
  return result;
}

}  // namespace

bool is_utf8(std::string_view text) noexcept {
  while (text.size() >= 8 && (load<std::uint64_t>(text.data()) & 0x8080808080808080) == 0) {
    text.remove_prefix(8);
  }
  while (!text.empty()) {
    const std::size_t length = first_character(text).length;
    if (length == 0) {
      return false;
    }
    text.remove_prefix(length);
  }
  return true;
}

bool is_blank(std::string_view text) {
  const auto visible = [](char32_t code) {
    constexpr std::u32string_view spaces = U" \u00A0\u1680\u2028\u2029\u202F\u205F\u3000\uFEFF";
    return spaces.find(code) == std::u32string_view::npos && (code < 0x2000 || code > 0x200A);
  };
  return rewrite(text, visible, [](std::string&, std::uint8_t) {}).empty();
}

std::string repair_utf8(std::string_view text) {
  return rewrite(
      text, [](char32_t) { return true; },
      [](std::string& out, std::uint8_t) { out += "\xEF\xBF\xBD"; });
}

std::string printable(std::string_view text) {
  const auto harmless = [](char32_t code) {
    const bool control = code < 0x20 || (code >= 0x7F && code <= 0x9F);
    // These break a line, or turn the text after them around.
    const bool moves = code == 0x61C || code == 0x200E || code == 0x200F ||
                       (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    return !control && !moves;
  };
  return rewrite(text, harmless, [](std::string& out, std::uint8_t byte) {
    constexpr std::string_view digits = "0123456789abcdef";
    out += {'\\', 'x', digits[byte / 16], digits[byte % 16]};
  });
}

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 400;
  std::string result = "\"";
  result += printable(text.substr(0, longest));
  result += text.size() > longest ? "\"..." : "\"";
  return result;
}

}  // namespace ringscribe::detail
