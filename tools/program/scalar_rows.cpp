#include "program/scalar_rows.hpp"

#include <array>
#include <charconv>
#include <cmath>

#include "base/utf8.hpp"
#include "program/console.hpp"
#include "program/json_text.hpp"

namespace ringscribe::program {

using Format = Arguments::Format;

std::string csv_text(std::string_view given) {
  static const bool terminal = output_is_terminal();
  const std::string text = terminal ? detail::printable(given) : detail::repair_utf8(given);
  // A spreadsheet takes quoted text for a formula too, even after leading spaces.
  const std::size_t first = text.find_first_not_of(' ');
  const bool formula = first != std::string_view::npos &&
                       std::string_view("=+-@\t\r\n").find(text[first]) != std::string_view::npos;
  std::string cell = formula ? "\"'" : "\"";
  for (const char c : text) {
    cell.append(c == '"' ? 2 : 1, c);
  }
  return cell + '"';
}

std::string csv_number(double number) {
  return std::isnan(number) ? "nan" : detail::text_of(number);
}

std::string csv_setting(const detail::HparamValue& value) {
  const auto* const text = std::get_if<std::string>(&value);
  return text != nullptr ? csv_text(*text) : detail::text_of(value);
}

ScalarRows::ScalarRows(Format format, Columns columns)
    : format_(format), columns_(std::move(columns)) {
  if (format == Format::csv) {
    print("run,tag,step,wall_time,value");
    for (const auto& [title, name] : columns_) {
      print(',' + csv_text(title));
    }
    print("\n");
  }
}

void ScalarRows::set_hparams(const detail::Hparams& hparams) {
  if (format_ == Format::jsonl) {
    hparams_ = ",\"hparams\":" + json_text(json_settings(hparams));
    return;
  }
  hparams_.clear();
  for (const auto& [title, name] : columns_) {
    const auto found = hparams.find(name);
    hparams_ += ',' + (found != hparams.end() ? csv_setting(found->second) : "");
  }
}

std::string ScalarRows::label(std::string_view run, std::string_view tag) const {
  if (format_ == Format::jsonl) {
    // The object stays open for a line's numbers. Dumping each line whole is several times slower.
    std::string start = json_text({{"run", run}, {"tag", tag}});
    start.pop_back();
    return start + ",\"step\":";
  }
  if (format_ == Format::text) {
    return detail::printable(run) + "  " + detail::printable(tag) + "  ";
  }
  return csv_text(run) + ',' + csv_text(tag) + ',';
}

void ScalarRows::print_row(const std::string& label, std::int64_t step, double wall_time,
                           double value, bool draft) {
  line_.assign(label).append(std::to_string(step));
  if (format_ == Format::text) {
    line_.append("  ").append(rounded_text(value)).append(draft ? "  draft" : "");
  } else {
    const bool json = format_ == Format::jsonl;
    line_ += json ? ",\"wall_time\":" : ",";
    append(wall_time);
    line_ += json ? ",\"value\":" : ",";
    append(value);
    line_.append(hparams_).append(json && draft ? ",\"draft\":true" : "").append(json ? "}" : "");
  }
  print(line_ += '\n');
}

void ScalarRows::append(double number) {
  if (format_ == Format::jsonl && !std::isfinite(number)) {
    line_ += json_text(number);
  } else if (std::isnan(number)) {
    line_ += "nan";
  } else {
    std::array<char, 32> digits{};
    line_.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
  }
}

}  // namespace ringscribe::program
