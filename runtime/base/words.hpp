#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ringscribe::detail {

/// In lower case. They end at anything but a letter or a digit, and before a capital. The last one
/// is empty if the name ends in no word.
std::vector<std::string> words_of(std::string_view name);

}  // namespace ringscribe::detail
