#include <algorithm>
#include <ranges>
#include <string>
#include <utility>
#include <variant>

#include "program/comparison_text.hpp"
#include "program/json_text.hpp"
#include "program/scalar_rows.hpp"
#include "program/selection.hpp"
#include "sweep/gate.hpp"

namespace ringscribe::program {
namespace {

using detail::ComparedGroup;
using detail::ComparedTag;

/// The fields that JSON and CSV share.
Json cells_of(const detail::Sweep& sweep, const ComparedTag& tag, const ComparedGroup& row) {
  Json cells;
  for (const auto& [name, field] : fields_of(sweep, tag, row)) {
    cells[name] = std::visit([](const auto& one) { return Json(one); }, field);
  }
  return cells;
}

std::string csv_cell(const Json& cell) {
  if (cell.is_string()) {
    return csv_text(cell.get_ref<const std::string&>());
  }
  if (cell.is_number_float()) {
    return csv_number(cell.get<double>());
  }
  return cell.is_null() ? "" : cell.dump();
}

void print_as_json(const detail::Comparison& comparison) {
  const detail::Sweep& sweep = comparison.sweep;
  Json rows = Json::array();
  for (const ComparedTag& tag : comparison.tags) {
    for (const ComparedGroup& row : tag.groups) {
      Json fields{{"tag", tag.tag}, {"group", json_settings(row.group.key)}};
      fields.update(cells_of(sweep, tag, row));
      for (const std::size_t run : row.group.runs) {
        fields["names"].push_back(sweep.runs[run].found.name);
      }
      detail::Hparams failures;
      for (const std::size_t run : row.failed) {
        failures.emplace(sweep.runs[run].found.name, sweep.runs[run].outcome.text());
      }
      fields["failures"] = json_settings(failures);
      fields["hparams"] = json_settings(row.hparams);
      rows.push_back(std::move(fields));
    }
  }
  print(json_text(std::move(rows), 2) + '\n');
}

void print_as_csv(const detail::Comparison& comparison) {
  bool first = true;
  for (const ComparedTag& tag : comparison.tags) {
    for (const ComparedGroup& row : tag.groups) {
      const Json cells = cells_of(comparison.sweep, tag, row);
      detail::NameSet taken{"tag"};
      detail::NameSet names;
      std::string header = "tag";
      std::string line = csv_text(tag.tag);
      for (const auto& cell : cells.items()) {
        taken.insert(cell.key());
      }
      for (const auto& [name, value] : row.group.key) {
        names.insert(name);
      }
      for (const auto& [name, value] : row.group.key) {
        header += ',' + csv_text(detail::column_title(name, taken, names));
        line += ',' + (value ? csv_setting(*value) : "");
      }
      for (const auto& cell : cells.items()) {
        header += ',' + cell.key();
        line += ',' + csv_cell(cell.value());
      }
      print(std::exchange(first, false) ? header + '\n' : "");
      print(line + '\n');
    }
  }
}

std::string listed(const std::vector<std::string>& titles) {
  return detail::quote(titles.front()) +
         (titles.size() > 1 ? " and " + count_text(titles.size() - 1, "more measure") : "");
}

/// Returns whether it could judge, and throws if anything is worse.
bool pass_gate(const detail::Comparison& comparison, const Arguments& arguments,
               Selection& selection, double margin) {
  detail::Judgement gate =
      judge_gate(comparison, {margin, !arguments.tags.empty(), !arguments.group_by.empty()});
  if (!detail::complaints_of(selection.runs, selection.tags, true).empty()) {
    gate.obstacles.emplace_back("some of what was asked for is in neither path");
  }
  if (!gate.undirected.empty()) {
    complain("did not judge " + listed(gate.undirected) +
             ", since the name does not tell which way is best");
  }
  constexpr std::size_t most_told = 5;
  for (const std::string& obstacle : gate.obstacles | std::views::take(most_told)) {
    complain("cannot judge: " + obstacle);
  }
  const std::string by = " by more than " + rounded_text(margin * 100) + '%';
  if (!gate.worse.empty()) {
    throw Regression(listed(gate.worse) + " got worse" + by + ", beyond doubt");
  }
  if (gate.obstacles.empty()) {
    complain("passed: of " + count_text(gate.judged, "measure") + ", none has clearly regressed" +
             by);
  }
  return gate.obstacles.empty();
}

}  // namespace

bool compare(const Arguments& arguments) {
  detail::ComparisonRequest request{std::nullopt,
                                    arguments.last,
                                    arguments.lowest_is_best,
                                    {arguments.parts, arguments.no_parts}};
  if (arguments.margin && arguments.paths.size() != 2) {
    throw BadUsage("--fail-if-worse takes two paths, BEFORE and AFTER");
  }
  if (arguments.margin && !arguments.group_by.empty() &&
      arguments.group_by != std::vector<std::string>{"path"}) {
    throw BadUsage("--fail-if-worse sets two paths side by side, so --group-by can only be path");
  }
  if (arguments.margin || !arguments.group_by.empty()) {
    request.group_by =
        arguments.margin ? std::vector{std::string(detail::by_path_name)} : arguments.group_by;
  }
  Selection selection(arguments);
  Progress progress("reading");
  const detail::Comparison comparison = detail::compare_runs(
      selection.events, selection.runs, selection.tags, request, selection.reporter(progress));
  if (arguments.json || arguments.format == Arguments::Format::json) {
    print_as_json(comparison);
  } else if (arguments.format == Arguments::Format::csv) {
    print_as_csv(comparison);
  } else {
    print_as_text(comparison, arguments);
  }
  flush_output();
  std::ranges::for_each(comparison.sweep.notes, complain);
  return (!arguments.margin || pass_gate(comparison, arguments, selection, *arguments.margin)) &&
         selection.notices.sound();
}

}  // namespace ringscribe::program
