#pragma once

#include <string>
#include <string_view>

namespace ringscribe::program {

/// Returns a JSON string, including the quotes. For a terminal it is all ASCII, so that it cannot
/// contain a control character.
std::string json_string(std::string_view text);
/// JSON has no non-finite numbers, so those become the strings `"NaN"`, `"Infinity"` and
/// `"-Infinity"`.
std::string json_number(double number);

}  // namespace ringscribe::program
