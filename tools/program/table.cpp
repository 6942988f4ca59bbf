#include "program/table.hpp"

namespace ringscribe::program {

std::string cut_to(std::string text, std::size_t width, bool keeps_end) {
  if (detail::columns_of(text) <= width) {
    return text;
  }
  const auto continues = [&text](std::size_t at) {
    return at < text.size() && (static_cast<unsigned char>(text[at]) & 0xC0U) == 0x80;
  };
  std::size_t begin = keeps_end ? text.size() : 0;
  std::size_t end = begin;
  for (std::size_t used = 1;;) {
    std::size_t next = keeps_end ? begin - 1 : end + 1;
    while (continues(next)) {
      next = keeps_end ? next - 1 : next + 1;
    }
    used += detail::columns_of(keeps_end ? text.substr(next, begin - next)
                                         : text.substr(end, next - end));
    if (used > width) {
      return keeps_end ? "…" + text.substr(begin) : text.substr(0, end) + "…";
    }
    (keeps_end ? begin : end) = next;
  }
}

}  // namespace ringscribe::program
