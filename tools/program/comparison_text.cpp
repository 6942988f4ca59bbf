#include "program/comparison_text.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/utf8.hpp"
#include "program/console.hpp"
#include "program/sparkline.hpp"
#include "program/table.hpp"
#include "sweep/direction.hpp"

namespace ringscribe::program {
namespace {

using detail::ComparedGroup;
using detail::ComparedTag;
using detail::printable;

constexpr std::size_t widest_setting = 24;
/// Of a table that has a row for each tag.
constexpr std::size_t most_tags = 50;

std::string rounded_or_dash(std::optional<double> number, int digits = 6) {
  return number ? rounded_text(*number, digits) : "-";
}

std::string shown_setting(const std::optional<detail::HparamValue>& value) {
  return value ? printable(detail::text_of(*value)) : "-";
}

const char* order_of(const ComparedTag& tag) {
  return tag.lowest_is_best.value_or(false) ? "lowest" : "highest";
}

/// Such as `+3.1% to +12%`. It stops at `least`.
std::string change_text(const std::optional<detail::Interval>& change, double base, double least) {
  if (!change) {
    return "-";
  }
  const auto end = [base](double by) {
    const std::string size = base != 0
                                 ? rounded_text(std::round(std::abs(by / base) * 1000) / 10) + '%'
                                 : rounded_text(std::abs(by), 3);
    return (by >= 0 ? '+' : '-') + size;
  };
  return end(std::max(change->low, least)) + " to " + end(change->high);
}

/// One group, across all tags.
struct Contender {
  const ComparedGroup* first;
  std::vector<std::string> key;
  /// By tag, in their order.
  std::vector<const ComparedGroup*> scores;
};

class ComparisonText {
 public:
  ComparisonText(const detail::Comparison& comparison, const Arguments& arguments)
      : sweep_(comparison.sweep), arguments_(arguments), grouped_(comparison.group_by.has_value()) {
    for (const ComparedTag& tag : comparison.tags) {
      tags_.push_back(&tag);
    }
    std::ranges::sort(tags_, {}, [&](const ComparedTag* tag) {
      const auto given = std::ranges::find_if(
          arguments.tags, [tag](const std::string& one) { return detail::matches(one, tag->tag); });
      return std::tuple(given, !tag->is_judged, detail::prominence_of(tag->tag, false), tag);
    });
    find_contenders();
  }

  void print_all() {
    const auto is_total = [](const ComparedTag* tag) {
      return detail::distribution_of(tag->tag).has_value();
    };
    const bool is_one_tag = std::ranges::all_of(
        tags_, [this](const ComparedTag* tag) { return tag->tag == tags_.front()->tag; });
    const bool by_path = grouped_ && arguments_.group_by.empty();
    if (contenders_.size() == 2 && (by_path || std::ranges::any_of(tags_, is_total))) {
      print_tags_as_rows();
    } else if (is_one_tag) {
      std::ranges::for_each(tags_, [this](const ComparedTag* tag) { print_tag(*tag); });
    } else {
      contenders_.size() == 1 ? print_tags_as_rows() : print_leaderboard();
    }
    print_caveat();
  }

 private:
  void find_contenders() {
    std::map<std::vector<std::string>, std::size_t> places;
    for (std::size_t at = 0; at < tags_.size(); ++at) {
      for (const ComparedGroup& row : tags_[at]->groups) {
        std::vector<std::string> key;
        key.reserve(row.group.key.size());
        for (const auto& [name, value] : row.group.key) {
          key.push_back(grouped_ ? shown_setting(value) : printable(run_of(row).whole));
        }
        const auto [place, is_new] = places.emplace(key, contenders_.size());
        if (is_new) {
          contenders_.push_back({&row, key, std::vector<const ComparedGroup*>(tags_.size())});
        }
        contenders_[place->second].scores[at] = &row;
      }
    }
  }

  [[nodiscard]] const detail::SweepRun& run_of(const ComparedGroup& row) const {
    return sweep_.runs[row.group.runs.front()];
  }

  void print_line(std::string line) const { print(cut_to(std::move(line), width_, false) + '\n'); }

  void print_table(const std::string& heading, const Table& table) {
    print(std::exchange(separator_, "\n") + heading + '\n');
    for (const std::string& line : table.lines()) {
      print_line(line);
    }
  }

  [[nodiscard]] std::string failures_of(const ComparedGroup& row, bool named) const {
    if (row.failed.empty()) {
      return "";
    }
    const detail::SweepRun& first = sweep_.runs[row.failed.front()];
    const std::size_t others = row.failed.size() - 1;
    return (named ? printable(first.found.name) + (grouped_ ? " " : ": ") : "") +
           first.outcome.text() + (others != 0 ? ", and " + std::to_string(others) + " more" : "");
  }

  [[nodiscard]] std::string scoring_of(const ComparedTag& tag) const {
    const std::size_t most = arguments_.last != 0 ? arguments_.last : tag.most_scored;
    const bool varies = arguments_.last == 0 && tag.fewest_scored != most;
    return most == 1 ? "each run's last point"
                     : "the mean of each run's last " +
                           (varies ? std::to_string(tag.fewest_scored) + " to " : "") +
                           count_text(most, "point");
  }

  [[nodiscard]] std::string scoring_of_all() const {
    if (arguments_.last == 0) {
      return "the mean of the last tenth of each run's points, at most 100";
    }
    return scoring_of(*tags_.front());
  }

  /// For one or two groups. The first is the one that was given first.
  void print_tags_as_rows() {
    std::ranges::sort(contenders_, {}, [this](const Contender& one) {
      return std::pair(run_of(*one.first).found.given, one.first->group.runs.front());
    });
    const Contender& before = contenders_.front();
    const Contender& after = contenders_.back();
    std::vector<std::size_t> rows(tags_.size());
    std::iota(rows.begin(), rows.end(), 0);
    std::ranges::sort(rows, {}, [&](std::size_t at) {
      return std::pair(after.scores[at] == nullptr || after.scores[at]->verdict != "worse", at);
    });
    rows.resize(std::min(rows.size(), most_tags));
    std::ranges::sort(rows, {}, [this](std::size_t at) { return tags_[at]; });

    Table table;
    table.add("tag", Table::Align::left, rows, [this](std::size_t at) {
      return cut_to(printable(tags_[at]->title()), std::max(width_ / 3, widest_setting), true);
    });
    for (const Contender& one : contenders_) {
      table.add(cut_to(label_of(one), widest_setting, true), Table::Align::right, rows,
                [&one](std::size_t at) {
                  return one.scores[at] != nullptr ? rounded_text(one.scores[at]->means.mean())
                                                   : "-";
                });
    }
    if (contenders_.size() == 2) {
      add_differences(before, after, rows, table);
    }
    const bool are_totals = std::ranges::all_of(tags_, [](const ComparedTag* tag) {
      return detail::distribution_of(tag->tag).has_value();
    });
    const std::string ratio = ", and the ratio of " + label_of(after) + " to " + label_of(before);
    print_table((are_totals ? "Totals" : "Scores") + (contenders_.size() == 2 ? ratio : ""), table);
    print(are_totals ? "" : "A score is " + scoring_of_all() + ".\n");
    tell_of_other_tags(tags_.size() - rows.size());
    for (const Contender& one : contenders_) {
      print(one.first->failed.empty() ? "" : failures_of(*one.first, true) + '\n');
    }
  }

  void add_differences(const Contender& before, const Contender& after,
                       std::span<const std::size_t> rows, Table& table) const {
    const auto add = [&](const char* title, Table::Align align, auto cell) {
      table.add(title, align, rows, [&](std::size_t at) -> std::string {
        return before.scores[at] != nullptr && after.scores[at] != nullptr
                   ? cell(*tags_[at], *before.scores[at], *after.scores[at])
                   : "-";
      });
    };
    add("ratio", Table::Align::right,
        [](auto&, auto&, const ComparedGroup& row) { return rounded_or_dash(row.ratio, 3); });
    if (!has_verdicts()) {
      return;
    }
    add("best", Table::Align::left, [](const ComparedTag& tag, auto&, auto&) -> std::string {
      return tag.lowest_is_best && tag.is_judged ? order_of(tag) : "-";
    });
    add("95% interval", Table::Align::right,
        [](auto&, const ComparedGroup& base, const ComparedGroup& row) {
          // What is never negative cannot fall by more than all of itself.
          const bool is_size = base.means.min() > 0 && row.means.min() > 0;
          return change_text(row.change, base.means.mean(),
                             is_size ? -base.means.mean() : -HUGE_VAL);
        });
    add("verdict", Table::Align::left,
        [](auto&, auto&, const ComparedGroup& row) { return row.verdict; });
    if (table.width() > width_) {
      table.remove("best");
    }
    if (table.width() > width_) {
      table.remove("ratio");
    }
  }

  [[nodiscard]] std::string label_of(const Contender& one) const {
    std::string label;
    for (std::size_t i = 0; i < one.key.size(); ++i) {
      const bool is_named = grouped_ && !arguments_.group_by.empty();
      label += (i != 0 ? "," : "") +
               (is_named ? printable(one.first->group.key[i].first) + '=' : "") + one.key[i];
    }
    return label;
  }

  [[nodiscard]] bool has_verdicts() const {
    return std::ranges::any_of(tags_, [](const ComparedTag* tag) {
      return std::ranges::any_of(tag->groups, [](const auto& row) { return !row.verdict.empty(); });
    });
  }

  void print_leaderboard() {
    const ComparedTag& lead = *tags_.front();
    Table table;
    for (std::size_t i = 0; i < contenders_.front().key.size(); ++i) {
      table.add(
          cut_to(printable(contenders_.front().first->group.key[i].first), widest_setting, false),
          Table::Align::left, contenders_,
          [&](const Contender& one) { return cut_to(one.key[i], width_ / 3, true); });
    }
    if (grouped_) {
      table.add("runs", Table::Align::right, contenders_,
                [](const Contender& one) { return std::to_string(one.first->means.count()); });
    }
    if (std::ranges::any_of(contenders_,
                            [](const auto& one) { return !one.first->failed.empty(); })) {
      table.add("state", Table::Align::left, contenders_, [this](const Contender& one) {
        return cut_to(failures_of(*one.first, grouped_), width_ / 4, false);
      });
    }
    std::size_t shown = 0;
    for (; shown < tags_.size(); ++shown) {
      const ComparedTag& tag = *tags_[shown];
      const char* const mark = tag.lowest_is_best.value_or(false) ? " ↓" : " ↑";
      const std::string title =
          cut_to(printable(tag.title()), width_ / 3, true) + (tag.lowest_is_best ? mark : "");
      table.add(title, Table::Align::right, contenders_, [shown](const Contender& one) {
        return one.scores[shown] != nullptr ? rounded_text(one.scores[shown]->means.mean()) : "-";
      });
      if (shown != 0 && table.width() > width_) {
        table.remove(title);
        break;
      }
      if (shown == 0 && !lead.groups.front().verdict.empty()) {
        table.add("verdict", Table::Align::left, contenders_, [](const Contender& one) {
          return one.scores[0] != nullptr ? one.scores[0]->verdict : "";
        });
      }
    }
    print_table("By " + printable(lead.title()) + ", " + order_of(lead) + " first" + doubt_of(lead),
                table);
    print("A score is " + scoring_of_all() + ".\n");
    tell_of_other_tags(tags_.size() - shown);
  }

  static const char* doubt_of(const ComparedTag& tag) {
    return tag.lowest_is_best ? "" : " (the name does not tell; see --best)";
  }

  static void tell_of_other_tags(std::size_t count) {
    if (count != 0) {
      print("Left out " + count_text(count, "more tag") +
            ": choose with --tag, or give --format csv for all.\n");
    }
  }

  void print_tag(const ComparedTag& tag) {
    std::vector<ChartScale::Values> charts;
    detail::NameSet others;
    std::vector<std::size_t> firsts;
    for (const ComparedGroup& row : tag.groups) {
      charts.emplace_back(row.chart);
      others.merge(differing_in(sweep_, row.group.runs));
      firsts.push_back(row.group.runs.front());
    }
    const ChartScale scale = ChartScale::for_most_of(charts);
    others = grouped_ ? others : differing_in(sweep_, firsts);
    std::vector<std::string> settings(others.begin(), others.end());
    constexpr std::size_t most_settings = 6;
    settings.resize(grouped_ ? 0 : std::min(settings.size(), most_settings));
    Table table = table_of(tag, settings, scale);
    for (; table.width() > width_ && !settings.empty(); settings.pop_back()) {
      table.remove(cut_to(printable(settings.back()), widest_setting, false));
    }
    for (const char* const title : {"at step", order_of(tag), "std", "chart", "last step"}) {
      if (table.width() > width_) {
        table.remove(title);
      }
    }
    print_table(printable(tag.title()) + ": " + scoring_of(tag) + ", " + order_of(tag) + " first" +
                    doubt_of(tag),
                table);
    if (table.has("chart")) {
      print("Charts: steps " + std::to_string(tag.first_step) + " to " +
            std::to_string(tag.last_step) + scale.label() + ".\n");
    }
    std::string names;
    for (const std::string& name : others) {
      if (std::ranges::count(settings, name) == 0) {
        names += (names.empty() ? "" : ", ") + printable(name);
      }
    }
    if (!names.empty()) {
      print_line((grouped_ ? "Runs of one group differ in " : "The runs also differ in ") + names +
                 '.');
    }
  }

  [[nodiscard]] Table table_of(const ComparedTag& tag, std::span<const std::string> settings,
                               const ChartScale& scale) const {
    const std::vector<ComparedGroup>& groups = tag.groups;
    Table table;
    const auto& key = groups.front().group.key;
    for (std::size_t i = 0; i < key.size(); ++i) {
      table.add(cut_to(printable(key[i].first), widest_setting, false), Table::Align::left, groups,
                [&](const ComparedGroup& row) {
                  return cut_to(shown_setting(row.group.key[i].second), width_ / 3, !grouped_);
                });
    }
    for (const std::string& name : settings) {
      table.add(cut_to(printable(name), widest_setting, false), Table::Align::left, groups,
                [&name](const ComparedGroup& row) {
                  const auto found = row.hparams.find(name);
                  return found != row.hparams.end()
                             ? cut_to(shown_setting(found->second), widest_setting, false)
                             : "-";
                });
    }
    const auto add = [&](std::string title, bool wanted, auto cell,
                         Table::Align align = Table::Align::right) {
      if (wanted) {
        table.add(std::move(title), align, groups, cell);
      }
    };
    using Row = const ComparedGroup&;
    const auto any = [&groups](auto holds) { return std::ranges::any_of(groups, holds); };
    add("runs", grouped_, [](Row row) { return std::to_string(row.means.count()); });
    add(grouped_ || tag.most_scored != 1 || arguments_.last > 1 ? "mean" : "last", true,
        [](Row row) { return rounded_text(row.means.mean()); });
    add("95% interval", any([](Row row) { return row.interval.has_value(); }), [](Row row) {
      return row.interval ? "±" + rounded_text((row.interval->high - row.interval->low) / 2, 2)
                          : "-";
    });
    add(
        "verdict", any([](Row row) { return !row.verdict.empty(); }),
        [](Row row) { return row.verdict; }, Table::Align::left);
    add("std", grouped_, [](Row row) { return rounded_or_dash(row.means.deviation()); });
    add(order_of(tag), true,
        [](Row row) { return row.best ? rounded_text(row.best->value) : "-"; });
    add("at step", true, [](Row row) { return row.best ? std::to_string(row.best->step) : "-"; });
    add("last step", true, [](Row row) {
      return (row.min_last_step != row.last_step ? std::to_string(row.min_last_step) + ".." : "") +
             std::to_string(row.last_step);
    });
    add("chart", true, [&scale](Row row) { return scale.bars(row.chart); }, Table::Align::left);
    add(
        "state", any([](Row row) { return !row.failed.empty(); }),
        [this](Row row) { return cut_to(failures_of(row, grouped_), width_ / 3, false); },
        Table::Align::left);
    return table;
  }

  /// Two single runs are as doubtful as a small group.
  void print_caveat() const {
    const auto is_small = [](const Contender& one) {
      return one.first->means.count() < detail::fewest_repetitions;
    };
    if (contenders_.size() > 1 && (grouped_ || contenders_.size() == 2) &&
        std::ranges::any_of(contenders_, is_small)) {
      print("A verdict needs at least " + std::to_string(detail::fewest_repetitions) +
            " repetitions of each. With fewer, any difference may be noise.\n");
    }
  }

  const detail::Sweep& sweep_;
  const Arguments& arguments_;
  bool grouped_;
  /// The last column of a terminal could wrap.
  std::size_t width_ =
      output_is_terminal() ? std::max<std::size_t>(detail::screen_size().columns, 21) - 1 : 160;
  /// The one that says most comes first.
  std::vector<const ComparedTag*> tags_;
  /// In the order of the first tag.
  std::vector<Contender> contenders_;
  const char* separator_ = "";
};

}  // namespace

void print_as_text(const detail::Comparison& comparison, const Arguments& arguments) {
  ComparisonText(comparison, arguments).print_all();
}

}  // namespace ringscribe::program
