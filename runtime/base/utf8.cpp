#include "base/utf8.hpp"

#include <utf8cpp/utf8/unchecked.h>

#include <cstdint>

#include "base/bytes.hpp"

namespace ringscribe::detail {
namespace {

/// How many bytes at the start are whole characters.
std::size_t valid_size(std::string_view text) noexcept {
  // Most text is ASCII, which the decoder would take longer over.
  std::size_t ascii = 0;
  while (ascii + 8 <= text.size() &&
         (load<std::uint64_t>(&text[ascii]) & 0x8080808080808080) == 0) {
    ascii += 8;
  }
  while (ascii < text.size() && static_cast<std::uint8_t>(text[ascii]) < 0x80) {
    ++ascii;
  }
  return ascii == text.size()
             ? ascii
             : static_cast<std::size_t>(utf8::find_invalid(text.begin() + ascii, text.end()) -
                                        text.begin());
}

/// Has `copy` append each valid stretch, and `replace` something for each byte between them.
template <class Copy, class Replace>
std::string rewrite(std::string_view text, Copy copy, Replace replace) {
  std::string result;
  for (;;) {
    const std::size_t valid = valid_size(text);
    copy(result, text.substr(0, valid));
    if (valid == text.size()) {
      return result;
    }
    replace(result, static_cast<std::uint8_t>(text[valid]));
    text.remove_prefix(valid + 1);
  }
}

/// Copies the characters that `keep` accepts, and has `replace` append something for other bytes.
template <class Keep, class Replace>
std::string filter(std::string_view text, Keep keep, Replace replace) {
  const auto copy = [&](std::string& out, std::string_view valid) {
    for (const char* at = valid.data(); at != valid.data() + valid.size();) {
      const char* first = at;
      if (keep(utf8::unchecked::next(at))) {
        out.append(first, at);
      } else {
        for (; first != at; ++first) {
          replace(out, static_cast<std::uint8_t>(*first));
        }
      }
    }
  };
  return rewrite(text, copy, replace);
}

}  // namespace

bool is_utf8(std::string_view text) noexcept { return valid_size(text) == text.size(); }

bool is_blank(std::string_view text) {
  const auto visible = [](char32_t code) {
    constexpr std::u32string_view spaces = U" \u00A0\u1680\u2028\u2029\u202F\u205F\u3000\uFEFF";
    return spaces.find(code) == std::u32string_view::npos && (code < 0x2000 || code > 0x200A);
  };
  return filter(text, visible, [](std::string&, std::uint8_t) {}).empty();
}

std::string repair_utf8(std::string_view text) {
  return rewrite(
      text, [](std::string& out, std::string_view valid) { out += valid; },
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
  return filter(text, harmless, [](std::string& out, std::uint8_t byte) {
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
