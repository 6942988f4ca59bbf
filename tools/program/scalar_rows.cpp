#include "program/scalar_rows.hpp"

#include <array>
#include <charconv>
#include <cmath>

#include "base/utf8.hpp"
#include "program/console.hpp"
#include "program/json_text.hpp"

namespace ringscribe::program {
namespace {

using Format = Arguments::Format;

std::string csv_cell(std::string_view text) {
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

}  // namespace

ScalarRows::ScalarRows(Format format) : format_(format), terminal_(output_is_terminal()) {
  if (format == Format::csv) {
    print("run,tag,step,wall_time,value\n");
  }
}

std::string ScalarRows::label(std::string_view run, std::string_view tag) const {
  if (format_ == Format::jsonl) {
    return "{\"run\":" + json_string(run) + ",\"tag\":" + json_string(tag) + ",\"step\":";
  }
  if (format_ == Format::text) {
    return detail::printable(run) + "  " + detail::printable(tag) + "  ";
  }
  const auto cell = [this](std::string_view text) {
    return csv_cell(terminal_ ? detail::printable(text) : detail::repair_utf8(text));
  };
  return cell(run) + ',' + cell(tag) + ',';
}

void ScalarRows::print_row(const std::string& label, std::int64_t step, double wall_time,
                           double value) {
  line_.assign(label).append(std::to_string(step));
  if (format_ == Format::text) {
    line_.append("  ").append(rounded_text(value));
  } else {
    const bool json = format_ == Format::jsonl;
    line_ += json ? ",\"wall_time\":" : ",";
    append(wall_time);
    line_ += json ? ",\"value\":" : ",";
    append(value);
    line_ += json ? "}" : "";
  }
  print(line_ += '\n');
}

void ScalarRows::append(double number) {
  if (format_ == Format::jsonl && !std::isfinite(number)) {
    line_ += json_number(number);
  } else if (std::isnan(number)) {
    line_ += "nan";
  } else {
    std::array<char, 32> digits{};
    line_.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
  }
}

}  // namespace ringscribe::program
