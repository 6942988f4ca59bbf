#include "base/words.hpp"

namespace ringscribe::detail {

std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words(1);
  for (bool after_small = false; const char c : name) {
    const bool is_small = c >= 'a' && c <= 'z';
    const bool is_capital = c >= 'A' && c <= 'Z';
    const bool belongs = is_small || is_capital || (c >= '0' && c <= '9');
    if ((!belongs || (is_capital && after_small)) && !words.back().empty()) {
      words.emplace_back();
    }
    if (belongs) {
      words.back() += is_capital ? static_cast<char>(c - 'A' + 'a') : c;
    }
    after_small = is_small;
  }
  return words;
}

}  // namespace ringscribe::detail
