#include "machine/readings.hpp"

#include <algorithm>
#include <charconv>
#include <system_error>

#include "os/clock.hpp"
#include "storage/side_files.hpp"

namespace ringscribe::detail {

void Readings::add(std::string name, Number value) {
  if (value) {
    values_.emplace_back(std::move(name), *value);
  }
}

void Readings::add_rate(const std::string& name, Number total, double scale) {
  add_share(name, times(total, scale / 100), steady_seconds());
}

void Readings::add_share(const std::string& name, Number part, Number whole) {
  if (!part || !whole) {
    return;
  }
  const auto [found, is_new] = before_.try_emplace(name);
  const auto [part_before, whole_before] = std::exchange(found->second, {*part, *whole});
  // A total falls if something that it counted has gone, and then says nothing.
  if (!is_new && *part >= part_before && *whole >= whole_before) {
    add(name, *whole > whole_before ? (*part - part_before) / (*whole - whole_before) * 100 : 0);
  }
}

std::string text_in(const std::filesystem::path& path) {
  try {
    FileSystem files;
    return read_if_present(files, path);
  } catch (const std::system_error&) {
    return {};
  }
}

std::vector<std::string_view> words_in(std::string_view text) {
  constexpr std::string_view blanks = " \t\n";
  std::vector<std::string_view> words;
  for (std::size_t end = 0, at = 0; (at = text.find_first_not_of(blanks, end)) < text.size();) {
    end = text.find_first_of(blanks, at);
    words.push_back(text.substr(at, end - at));
  }
  return words;
}

std::string_view line_after(std::string_view text, std::string_view start) {
  for (std::size_t at = text.find(start); at < text.size(); at = text.find(start, at + 1)) {
    if (at == 0 || text[at - 1] == '\n') {
      const std::string_view line = text.substr(at, text.find('\n', at) - at).substr(start.size());
      return line.substr(std::min(line.find_first_not_of(" \t"), line.size()));
    }
  }
  return {};
}

Number number_at(std::string_view text) {
  double number = 0;
  return std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc()
             ? Number(number)
             : std::nullopt;
}

}  // namespace ringscribe::detail
