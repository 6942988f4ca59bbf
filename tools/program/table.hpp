#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "os/terminal.hpp"

namespace ringscribe::program {

/// Cuts printable text to `width` columns, at its end or at its start.
std::string cut_to(std::string text, std::size_t width, bool keeps_end);

/// Columns of printable text, lined up for a terminal.
class Table {
 public:
  enum class Align : std::uint8_t { left, right };

  /// Adds a column that has `cell(row)` for each of `rows`.
  template <class Rows, class Cell>
  void add(std::string title, Align align, const Rows& rows, Cell cell) {
    Column& column = columns_.emplace_back(Column{align, {std::move(title)}});
    for (const auto& row : rows) {
      column.cells.emplace_back(cell(row));
    }
    for (const std::string& text : column.cells) {
      column.width = std::max(column.width, detail::columns_of(text));
    }
  }

  [[nodiscard]] bool has(const std::string& title) const {
    return std::ranges::any_of(columns_, [&](const Column& one) { return one.cells[0] == title; });
  }
  /// Removes the last column of that title, if there is one.
  void remove(const std::string& title) {
    for (std::size_t at = columns_.size(); at-- > 0;) {
      if (columns_[at].cells[0] == title) {
        columns_.erase(columns_.begin() + static_cast<std::ptrdiff_t>(at));
        return;
      }
    }
  }

  [[nodiscard]] std::size_t width() const noexcept {
    std::size_t sum = 0;
    for (const Column& column : columns_) {
      sum += column.width + (sum != 0 ? gap : 0);
    }
    return sum;
  }

  /// The titles, and then each row.
  [[nodiscard]] std::vector<std::string> lines() const {
    std::vector<std::string> lines(columns_.front().cells.size());
    for (std::size_t row = 0; row < lines.size(); ++row) {
      std::string& line = lines[row];
      for (const Column& column : columns_) {
        const std::string& text = column.cells[row];
        const std::string padding(column.width - detail::columns_of(text), ' ');
        line.append(column.align == Align::left ? text + padding : padding + text).append(gap, ' ');
      }
      line.erase(line.find_last_not_of(' ') + 1);
    }
    return lines;
  }

 private:
  static constexpr std::size_t gap = 2;

  struct Column {
    Align align;
    std::vector<std::string> cells;
    std::size_t width = 0;
  };

  std::vector<Column> columns_;
};

}  // namespace ringscribe::program
