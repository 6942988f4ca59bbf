#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/utf8.hpp"
#include "program/json_text.hpp"
#include "program/scalar_rows.hpp"
#include "program/selection.hpp"
#include "program/sparkline.hpp"
#include "program/table.hpp"
#include "sweep/comparison.hpp"

namespace ringscribe::program {
namespace {

using detail::ComparedGroup;
using detail::ComparedTag;
using detail::printable;

std::string rounded_or_dash(std::optional<double> number) {
  return number ? rounded_text(*number) : "-";
}

std::string shown_setting(const std::optional<detail::HparamValue>& value) {
  return value ? printable(detail::text_of(*value)) : "-";
}

std::optional<detail::HparamValue> setting_in(const detail::Hparams& hparams,
                                              const std::string& name) {
  const auto found = hparams.find(name);
  return found != hparams.end() ? std::optional(found->second) : std::nullopt;
}

/// The hyperparameters that are not alike in all of `runs`.
detail::NameSet differing_in(const detail::Sweep& sweep, std::span<const std::size_t> runs) {
  std::map<std::string, std::map<std::string, std::size_t>> counts;
  for (const std::size_t run : runs) {
    for (const auto& [name, value] : sweep.hparams_of(sweep.runs[run])) {
      ++counts[name][detail::key_of(value)];
    }
  }
  detail::NameSet names;
  for (const auto& [name, values] : counts) {
    if (values.begin()->second != runs.size()) {
      names.insert(name);
    }
  }
  return names;
}

class ComparisonText {
 public:
  ComparisonText(const detail::Sweep& sweep, const Arguments& arguments)
      : sweep_(sweep), arguments_(arguments), grouped_(!arguments.group_by.empty()) {}

  void print_all(std::span<const ComparedTag> tags) {
    // By the two runs, of which the first is the one that was given first.
    std::map<std::pair<std::size_t, std::size_t>, std::vector<const ComparedTag*>> benchmarks;
    for (const ComparedTag& tag : tags) {
      if (!tag.is_benchmark) {
        print_tag(tag);
        continue;
      }
      const std::pair runs = std::ranges::min(
          {std::pair(tag.groups[0].group.runs[0], tag.groups[1].group.runs[0]),
           std::pair(tag.groups[1].group.runs[0], tag.groups[0].group.runs[0])},
          {},
          [this](auto one) { return std::pair(sweep_.runs[one.first].found.given, one.first); });
      benchmarks[runs].push_back(&tag);
    }
    for (const auto& [runs, totals] : benchmarks) {
      print_ratios(runs.first, runs.second, totals);
    }
  }

 private:
  void print_table(const std::string& heading, const Table& table) {
    print(std::exchange(separator_, "\n") + heading + '\n');
    for (const std::string& line : table.lines()) {
      print(line + '\n');
    }
  }

  [[nodiscard]] std::string name_of(std::size_t run) const {
    return printable(sweep_.runs[run].found.name);
  }

  [[nodiscard]] std::string failures_of(const ComparedGroup& row) const {
    if (row.failed.empty()) {
      return "";
    }
    const std::size_t first = row.failed.front();
    const std::size_t others = row.failed.size() - 1;
    return (grouped_ ? name_of(first) + ' ' : "") + sweep_.runs[first].outcome.text() +
           (others != 0 ? ", and " + std::to_string(others) + " more" : "");
  }

  void print_ratios(std::size_t first, std::size_t second,
                    std::span<const ComparedTag* const> totals) {
    const auto group_of = [](const ComparedTag* tag, std::size_t run) -> const ComparedGroup& {
      return tag->groups[tag->groups[0].group.runs[0] == run ? 0 : 1];
    };
    Table table;
    table.add("tag", Table::Align::left, totals,
              [](const ComparedTag* tag) { return printable(tag->tag); });
    for (const std::size_t run : {first, second}) {
      table.add(name_of(run), Table::Align::right, totals, [&](const ComparedTag* tag) {
        return rounded_text(group_of(tag, run).means.mean());
      });
    }
    table.add("ratio", Table::Align::right, totals, [&](const ComparedTag* tag) {
      const std::optional<double> ratio = group_of(tag, second).ratio;
      return ratio ? rounded_text(*ratio, 3) : "-";
    });
    print_table("Totals, and the ratio of " + name_of(second) + " to " + name_of(first), table);
    for (const std::size_t run : {first, second}) {
      const detail::Outcome& outcome = sweep_.runs[run].outcome;
      print(outcome.is_bad() ? name_of(run) + ": " + outcome.text() + '\n' : "");
    }
  }

  void print_tag(const ComparedTag& tag) {
    const std::string best = arguments_.lowest_is_best ? "lowest" : "highest";
    const std::vector<ComparedGroup>& groups = tag.groups;
    Table table;
    const std::string remark = add_settings(tag, table);
    const auto add = [&](std::string title, auto cell) {
      table.add(std::move(title), Table::Align::right, groups, cell);
    };
    if (grouped_) {
      add("runs", [](const ComparedGroup& row) { return std::to_string(row.means.count()); });
    }
    add(grouped_ || arguments_.last != 1 ? "mean" : "last",
        [](const ComparedGroup& row) { return rounded_text(row.means.mean()); });
    if (grouped_) {
      add("std", [](const ComparedGroup& row) { return rounded_or_dash(row.means.deviation()); });
    }
    add(best,
        [](const ComparedGroup& row) { return row.best ? rounded_text(row.best->value) : "-"; });
    add("at step",
        [](const ComparedGroup& row) { return row.best ? std::to_string(row.best->step) : "-"; });
    add("last step", [](const ComparedGroup& row) {
      return (row.min_last_step != row.last_step ? std::to_string(row.min_last_step) + ".." : "") +
             std::to_string(row.last_step);
    });
    ChartScale scale;
    for (const ComparedGroup& row : groups) {
      scale.cover(row.chart);
    }
    table.add("chart", Table::Align::left, groups,
              [&scale](const ComparedGroup& row) { return scale.bars(row.chart); });
    if (std::ranges::any_of(groups, [](const ComparedGroup& row) { return !row.failed.empty(); })) {
      table.add("state", Table::Align::left, groups,
                [this](const ComparedGroup& row) { return failures_of(row); });
    }
    print_table(printable(tag.tag) + ": " +
                    (arguments_.last == 1 ? "each run's last point, "
                                          : "the mean of each run's last " +
                                                count_text(arguments_.last, "point") + ", ") +
                    best + " first",
                table);
    print("Charts: steps " + std::to_string(tag.first_step) + " to " +
          std::to_string(tag.last_step) + scale.label() + ".\n" + remark);
  }

  /// Adds the columns that tell the rows apart. Returns a line about the settings that have none.
  std::string add_settings(const ComparedTag& tag, Table& table) const {
    constexpr std::size_t most_columns = 6;
    const auto& key = tag.groups.front().group.key;
    for (std::size_t i = 0; i < key.size(); ++i) {
      table.add(printable(key[i].first), Table::Align::left, tag.groups,
                [i](const ComparedGroup& row) { return shown_setting(row.group.key[i].second); });
    }
    detail::NameSet others;
    std::vector<std::size_t> all;
    for (const ComparedGroup& row : tag.groups) {
      others.merge(differing_in(sweep_, row.group.runs));
      all.push_back(row.group.runs.front());
    }
    if (!grouped_) {
      others = differing_in(sweep_, all);
      for (std::size_t i = 0; i < most_columns && !others.empty(); ++i) {
        const std::string name = others.extract(others.begin()).value();
        table.add(printable(name), Table::Align::left, tag.groups, [&](const ComparedGroup& row) {
          return shown_setting(setting_in(row.hparams, name));
        });
      }
    }
    std::string names;
    for (const std::string& name : others) {
      names += (names.empty() ? "" : ", ") + printable(name);
    }
    const char* const start =
        grouped_ ? "Runs of one group differ in " : "The runs also differ in ";
    return names.empty() ? "" : start + names + ".\n";
  }

  const detail::Sweep& sweep_;
  const Arguments& arguments_;
  bool grouped_;
  const char* separator_ = "";
};

/// The fields that JSON and CSV share.
Json cells_of(const detail::Sweep& sweep, const ComparedGroup& row) {
  return {{"runs", row.means.count()},
          {"mean", row.means.mean()},
          {"std", or_null(row.means.deviation())},
          {"best", row.best ? Json(row.best->value) : Json()},
          {"best_step", row.best ? Json(row.best->step) : Json()},
          {"best_run", row.best ? Json(sweep.runs[row.best_run].found.name) : Json()},
          {"min_last_step", row.min_last_step},
          {"last_step", row.last_step},
          {"ratio", or_null(row.ratio)},
          {"failed", row.failed.size()}};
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
      fields.update(cells_of(sweep, row));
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
      const Json cells = cells_of(comparison.sweep, row);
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

}  // namespace

bool compare(const Arguments& arguments) {
  Selection selection(arguments);
  Progress progress("reading");
  const detail::Comparison comparison = detail::compare_runs(
      selection.events, selection.runs, selection.tags,
      arguments.group_by.empty() ? detail::GroupBy() : arguments.group_by,
      {arguments.last, arguments.lowest_is_best}, selection.reporter(progress));
  if (arguments.json || arguments.format == Arguments::Format::json) {
    print_as_json(comparison);
  } else if (arguments.format == Arguments::Format::csv) {
    print_as_csv(comparison);
  } else {
    ComparisonText(comparison.sweep, arguments).print_all(comparison.tags);
  }
  flush_output();
  std::ranges::for_each(comparison.sweep.notes, complain);
  return selection.notices.sound();
}

}  // namespace ringscribe::program
