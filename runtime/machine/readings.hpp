#pragma once

// What all the sources of `monitor_system` share. Whatever is absent or unreadable is left out.

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ringscribe::detail {

using Number = std::optional<double>;

/// One source's numbers, by their names below `system/`.
class Readings {
 public:
  void add(std::string name, Number value);
  /// Adds how fast a total has risen since the last time, times `scale`.
  void add_rate(const std::string& name, Number total, double scale = 1);
  /// Adds the rise of `part` as a percentage of that of `whole`.
  void add_share(const std::string& name, Number part, Number whole);

  std::vector<std::pair<std::string, double>> take() { return std::exchange(values_, {}); }

 private:
  std::vector<std::pair<std::string, double>> values_;
  std::map<std::string, std::pair<double, double>> before_;
};

/// A small file, or nothing if it cannot be read.
std::string text_in(const std::filesystem::path& path);
/// The words of a text, which spaces and the ends of lines part.
std::vector<std::string_view> words_in(std::string_view text);
/// The rest of the first line that starts so, less the blanks at its start.
std::string_view line_after(std::string_view text, std::string_view start);
/// The number that a text starts with.
Number number_at(std::string_view text);

inline Number number_after(std::string_view text, std::string_view start) {
  return number_at(line_after(text, start));
}
inline Number times(Number number, double factor) {
  return number ? Number(*number * factor) : std::nullopt;
}

}  // namespace ringscribe::detail
