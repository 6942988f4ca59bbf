#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ringscribe::detail {

/// The check is as strict as that of protobuf's parsers. It refuses overlong forms, surrogates and
/// values past U+10FFFF.
bool is_utf8(std::string_view text) noexcept;

/// Whether `text` is only spaces, in any of the forms that JavaScript trims.
bool is_blank(std::string_view text);

/// `text` with U+FFFD for each byte that is not part of a character.
std::string repair_utf8(std::string_view text);

/// `text` with control characters, marks of direction, line separators and stray bytes as `\xNN`,
/// so that it is safe on a terminal.
std::string printable(std::string_view text);

/// A user's text as part of a message: printable, in quotes, and cut short if very long.
std::string quote(std::string_view text);

/// The same for a path. A path is never cut short, because its end is what tells files apart.
inline std::string quote_path(std::string_view path) { return '"' + printable(path) + '"'; }

/// Such as `1 file` or `2 files`.
inline std::string count_text(std::uint64_t count, std::string_view noun) {
  return (std::to_string(count) + ' ').append(noun).append(count == 1 ? "" : "s");
}

}  // namespace ringscribe::detail
