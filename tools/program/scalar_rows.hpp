#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "program/commands.hpp"
#include "sweep/hparam_values.hpp"

namespace ringscribe::program {

/// Cells of CSV. Text is quoted, and cannot start a formula.
std::string csv_text(std::string_view given);
std::string csv_number(double number);
std::string csv_setting(const detail::HparamValue& value);

/// Prints scalars, a line each.
class ScalarRows {
 public:
  using Columns = std::vector<std::pair<std::string, std::string>>;

  /// Prints the header, if the format has one. `columns` are those of `hparam_columns`.
  explicit ScalarRows(Arguments::Format format, Columns columns = {});

  /// What every line of a curve begins with.
  [[nodiscard]] std::string label(std::string_view run, std::string_view tag) const;
  /// Has the lines from now on end with these.
  void set_hparams(const detail::Hparams& hparams);
  /// CSV has no place for `draft`.
  void print_row(const std::string& label, std::int64_t step, double wall_time, double value,
                 bool draft = false);

 private:
  void append(double number);

  Arguments::Format format_;
  Columns columns_;
  std::string hparams_;
  std::string line_;
};

}  // namespace ringscribe::program
