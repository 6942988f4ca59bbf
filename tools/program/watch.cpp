#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <iterator>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <system_error>
#include <tuple>
#include <utility>
#include <vector>

#include "base/utf8.hpp"
#include "format/tag_map.hpp"
#include "job/outcome.hpp"
#include "layout/writer_markers.hpp"
#include "os/clock.hpp"
#include "os/terminal.hpp"
#include "program/recent_points.hpp"
#include "program/selection.hpp"
#include "program/table.hpp"
#include "sweep/direction.hpp"

namespace ringscribe::program {
namespace {

/// In the order of the rows.
enum class State : std::uint8_t {
  stalled,
  failed,
  dead,
  incomplete,
  running,
  silent,
  ended,
  finished
};
constexpr std::array state_names{"stalled", "failed", "dead",  "incomplete",
                                 "running", "silent", "ended", "finished"};

/// Of a run's tags, the one with the least of these is shown.
using Preference = std::pair<std::size_t, detail::Prominence>;

struct WatchedRun {
  explicit WatchedRun(std::size_t smoothing) : points(smoothing) {}

  const Preference* shown = nullptr;
  RecentPoints points;
  std::optional<std::int64_t> step;
  std::optional<double> last_time;
  std::optional<detail::RunIndex> index;
  /// The tags whose last value is not finite, with its step.
  std::map<std::string, std::int64_t, std::less<>> not_finite;
  bool has_hparams = false;
  bool has_later_steps = false;
};

struct WatchRow {
  std::string name;
  const WatchedRun* run;
  detail::Outcome outcome;
  State state;
  bool not_finite;
  std::optional<double> age;

  /// A writer of ours that is silent has not closed its run, whereas another's may have.
  [[nodiscard]] bool in_trouble() const {
    return not_finite || state < State::running ||
           (state == State::silent && outcome.never_closed());
  }
  [[nodiscard]] std::string state_text() const {
    const bool has_reason = state < State::running && !outcome.why.empty();
    const bool is_shown = run->shown != nullptr &&
                          run->not_finite.contains(std::get<std::string>(run->shown->second));
    const std::string nan =
        !not_finite || is_shown
            ? "NaN, "
            : "NaN in " + detail::printable(run->not_finite.begin()->first) + ", ";
    return (not_finite ? nan : "") +
           (has_reason ? outcome.text() : state_names.at(static_cast<std::size_t>(state)));
  }
  [[nodiscard]] std::string tag() const {
    return run->shown != nullptr ? detail::printable(std::get<std::string>(run->shown->second))
                                 : "-";
  }
};

/// Follows the runs, and judges each.
class Watcher {
 public:
  Watcher(const Arguments& arguments, Selection& selection)
      : arguments_(arguments), selection_(selection) {}

  void catch_up(bool first) {
    detail::TreeEvents& events = selection_.events;
    Progress progress("catching up", first);
    while (const Event* const event = events.next()) {
      progress.update([&events] { return events.bytes_read(); });
      note(detail::entry_of(runs_, event->run, arguments_.smoothing), events.parsed());
    }
  }

  /// Those in trouble come first.
  std::vector<WatchRow> rows() {
    const double now = detail::unix_seconds();
    std::vector<WatchRow> rows;
    // When the latest life of each run began.
    std::map<std::string_view, double> lives;
    for (const detail::FoundRun& found : selection_.events.runs()) {
      WatchedRun& run = detail::entry_of(runs_, found.name, arguments_.smoothing);
      std::optional<double> above;
      for (auto name = detail::name_above(found.name); name && !above;
           name = detail::name_above(*name)) {
        above = lives.contains(*name) ? std::optional(lives.at(*name)) : std::nullopt;
      }
      if (!run.index || run.index->directory() != found.directory) {
        run.index.emplace(files_, found.directory, found.only);
      }
      const detail::Outcome outcome = detail::outcome_of(*run.index);
      if (above && run.has_hparams && !run.has_later_steps && is_of_add_hparams(outcome)) {
        continue;
      }
      const auto age = run.last_time ? std::optional(now - *run.last_time) : std::nullopt;
      const State state = state_of(outcome, run, age.value_or(0));
      // In a bucket, a rank that was killed stays open for good.
      const bool has_stopped = outcome.state != detail::Outcome::State::open ||
                               (state == State::stalled && above && run.last_time < above);
      const bool superseded =
          above && is_of_run_above(outcome) && has_stopped && outcome.life < *above;
      rows.push_back({found.name, &run, outcome,
                      superseded && state != State::finished ? State::ended : state,
                      !superseded && !run.not_finite.empty(), age});
      lives[found.name] = superseded ? *above : outcome.life;
    }
    std::ranges::sort(rows, {}, [](const WatchRow& row) {
      return std::tuple(!row.in_trouble(), row.state, std::string_view(row.name));
    });
    return rows;
  }

 private:
  /// Null for a tag that is not selected.
  const Preference* preference_of(std::string_view tag) {
    auto known = preferences_.find(tag);
    if (known == preferences_.end()) {
      known = preferences_.try_emplace(std::string(tag)).first;
      if (selection_.tags(tag)) {
        const auto& patterns = arguments_.tags;
        const auto first = std::ranges::find_if(
            patterns, [tag](const std::string& pattern) { return detail::matches(pattern, tag); });
        known->second.emplace(static_cast<std::size_t>(first - patterns.begin()),
                              detail::prominence_of(tag, true));
      }
    }
    const std::optional<Preference>& preference = known->second;
    return preference ? &*preference : nullptr;
  }

  void note(WatchedRun& run, const detail::EventParser& parsed) {
    const Event& event = parsed.event;
    if (event.restart) {
      run.points.rewind(event.step);
      std::erase_if(run.not_finite, [&](const auto& one) { return one.second >= event.step; });
    }
    // A rate meter and an idle window go on writing zeros in a stall.
    bool is_work = event.values.empty() && !run.last_time;
    for (const EventValue& value : event.values) {
      if (value.tag.starts_with(detail::system_prefix)) {
        show_if_chosen(run, event, value);
        continue;
      }
      run.has_hparams = run.has_hparams || value.tag.starts_with("_hparams_/");
      is_work = is_work || value.number != 0.0;
      if (value.kind == Kind::scalar && value.number) {
        is_work = add(run, event, value.tag, *value.number) || is_work;
      }
    }
    if (is_work && std::isfinite(event.wall_time)) {
      // A caller may give times of its own, so it is the order in the file that counts.
      // That does not hold for a job's curves, which may be written one after the other.
      const bool derived = parsed.workers.derived || parsed.workers.folded;
      run.last_time = derived && run.has_later_steps
                          ? std::max(event.wall_time, run.last_time.value_or(0))
                          : event.wall_time;
    }
  }

  /// The machine goes on while a job hangs, so its numbers say nothing of that.
  void show_if_chosen(WatchedRun& run, const Event& event, const EventValue& value) {
    if (!arguments_.tags.empty() && value.number && selection_.tags(value.tag)) {
      add(run, event, value.tag, *value.number);
    }
  }

  /// Returns whether it is a point of the tag that is shown.
  bool add(WatchedRun& run, const Event& event, std::string_view tag, double value) {
    run.has_later_steps = run.has_later_steps || (run.step && run.step != event.step);
    run.step = event.step;
    const Preference* const preference = preference_of(tag);
    if (!std::isfinite(value) && may_diverge(tag)) [[unlikely]] {
      run.not_finite[std::string(tag)] = event.step;
    } else if (const auto found = run.not_finite.find(tag); found != run.not_finite.end()) {
      run.not_finite.erase(found);
    }
    if (preference != nullptr && preference != run.shown &&
        (run.shown == nullptr || *preference < *run.shown)) {
      run.shown = preference;
      run.points = RecentPoints(arguments_.smoothing);
    }
    if (preference == nullptr || preference != run.shown) {
      return false;
    }
    if (event.replaces) {
      run.points.rewind(event.step);
    }
    run.points.add({event.step, event.wall_time, value});
    return true;
  }

  /// The others are NaN when they have nothing to tell.
  static bool may_diverge(std::string_view tag) {
    return !tag.ends_with("/argmax") && !detail::distribution_of(tag);
  }

  static bool is_of_add_hparams(const detail::Outcome& outcome) {
    using enum detail::Outcome::State;
    return outcome.state == unrecorded || outcome.state == finished ||
           (outcome.place && outcome.place->trial);
  }

  static bool is_of_run_above(const detail::Outcome& outcome) {
    using Role = detail::Place::Role;
    const std::optional<detail::Place>& place = outcome.place;
    return place &&
           (!place->part.empty() || place->role == Role::rank || place->role == Role::child);
  }

  [[nodiscard]] State state_of(const detail::Outcome& outcome, const WatchedRun& run,
                               double age) const {
    using Is = detail::Outcome::State;
    // Other writers may keep their events for two minutes.
    const double patience = arguments_.stalled_after.value_or(
        std::max(outcome.state != Is::unrecorded ? 60.0 : 180.0, 5 * run.points.usual_gap()));
    // A key of `add_scalars` may be quiet for good while its run goes on.
    const bool is_part = outcome.place && !outcome.place->part.empty();
    const State alive = age > patience && !is_part ? State::stalled : State::running;
    const State unseen = age > patience ? State::silent : State::running;
    if (outcome.state == Is::unrecorded) {
      const std::array by_process{State::ended, unseen, alive};
      return by_process.at(
          static_cast<std::size_t>(detail::process_named_in(outcome.file, false, age)));
    }
    const std::array by_outcome{State::finished, State::incomplete, unseen,
                                alive,           State::dead,       State::failed};
    return by_outcome.at(static_cast<std::size_t>(outcome.state) - 1);
  }

  const Arguments& arguments_;
  Selection& selection_;
  detail::FileSystem files_;
  detail::TagMap<std::optional<Preference>> preferences_;
  detail::TagMap<WatchedRun> runs_;
};

std::string age_text(std::optional<double> age) {
  constexpr std::array<std::pair<double, const char*>, 3> units{
      {{86'400, " d"}, {3600, " h"}, {60, " min"}}};
  if (!age) {
    return "-";
  }
  for (const auto& [seconds, name] : units) {
    if (*age >= 2 * seconds) {
      return rounded_text(std::floor(*age / seconds)) + name;
    }
  }
  return rounded_text(std::floor(std::max(*age, 0.0))) + " s";
}

/// What a table leaves out to fit the screen.
struct Layout {
  std::size_t name_width;
  bool has_chart = true;
  bool has_rate = true;
};

Table table_of(std::span<const WatchRow> rows, bool one_tag, const Layout& layout) {
  Table table;
  const auto add_of_points = [&](const char* title, Table::Align align, auto cell) {
    table.add(title, align, rows, [&cell](const WatchRow& row) {
      return row.run->points.last() != nullptr ? cell(row) : "-";
    });
  };
  table.add("run", Table::Align::left, rows, [&](const WatchRow& row) {
    return cut_to(detail::printable(row.name), layout.name_width, true);
  });
  table.add("state", Table::Align::left, rows, [&](const WatchRow& row) {
    return cut_to(row.state_text(), std::max<std::size_t>(layout.name_width, 14), false);
  });
  table.add("step", Table::Align::right, rows, [](const WatchRow& row) {
    const RecentPoints::Point* const last = row.run->points.last();
    const auto step = last != nullptr ? last->step : row.run->step;
    return step ? std::to_string(*step) : "-";
  });
  if (!one_tag) {
    table.add("tag", Table::Align::left, rows,
              [&](const WatchRow& row) { return cut_to(row.tag(), layout.name_width, true); });
  }
  add_of_points("value", Table::Align::right,
                [](const WatchRow& row) { return rounded_text(row.run->points.smoothed(), 4); });
  if (layout.has_chart) {
    add_of_points("trend", Table::Align::left,
                  [](const WatchRow& row) { return row.run->points.chart(); });
  }
  if (layout.has_rate) {
    add_of_points("steps/s", Table::Align::right, [](const WatchRow& row) {
      const auto rate = row.state == State::running ? row.run->points.rate() : std::nullopt;
      if (!rate) {
        return std::string("-");
      }
      return *rate >= 100 ? rounded_text(std::round(*rate), 9) : rounded_text(*rate, 3);
    });
  }
  table.add("age", Table::Align::right, rows,
            [](const WatchRow& row) { return age_text(row.age); });
  return table;
}

std::string census_of(std::span<const WatchRow> rows) {
  std::string text;
  const auto add = [&](const char* name, auto is) {
    if (const auto count = std::ranges::count_if(rows, is); count != 0) {
      text += (text.empty() ? ": " : ", ") + std::to_string(count) + ' ' + name;
    }
  };
  add("with NaN", [](const WatchRow& row) { return row.not_finite; });
  for (std::size_t state = 0; state < state_names.size(); ++state) {
    add(state_names.at(state),
        [state](const WatchRow& row) { return row.state == static_cast<State>(state); });
  }
  return count_text(rows.size(), "run") + text;
}

/// The lines of a screen of that size, or of all runs if there is none.
std::vector<std::string> lines_of(std::span<const WatchRow> all, std::size_t smoothing,
                                  const std::string& notice,
                                  std::optional<detail::ScreenSize> screen, bool coloured) {
  const auto less = [](std::size_t a, std::size_t b) { return a > b ? a - b : 0; };
  // The last line has the cursor, and a character in the last column could wrap.
  const std::size_t width = screen ? less(screen->columns, 1) : std::string::npos;
  const std::size_t height = screen ? less(screen->rows, 1) : std::string::npos;
  const std::size_t room = less(height, notice.empty() ? 3 : 4);
  const auto rows = all.first(all.size() <= room ? all.size() : less(room, 1));

  detail::NameSet tags;
  for (const WatchRow& row : rows) {
    if (row.run->shown != nullptr) {
      tags.insert(row.tag());
    }
  }
  Table table;
  for (const Layout& layout : {Layout{width}, Layout{32}, Layout{20}, Layout{20, false},
                               Layout{20, false, false}, Layout{8, false, false}}) {
    table = table_of(rows, tags.size() <= 1, layout);
    if (table.width() <= width) {
      break;
    }
  }
  std::vector<std::string> lines{census_of(all), (tags.size() == 1 ? *tags.begin() : "value") +
                                                     ": the mean of the last " +
                                                     count_text(smoothing, "point")};
  std::ranges::move(table.lines(), std::back_inserter(lines));
  if (rows.size() != all.size()) {
    lines.push_back("and " + std::to_string(all.size() - rows.size()) +
                    " more; select with --run, or list all with --once");
  }
  if (!notice.empty()) {
    lines.push_back(notice);
  }
  for (std::string& line : lines) {
    line = cut_to(std::move(line), width, false);
  }
  for (std::size_t i = 0; coloured && i < rows.size(); ++i) {
    if (rows[i].in_trouble()) {
      const bool worst =
          rows[i].not_finite || rows[i].state == State::dead || rows[i].state == State::failed;
      lines[3 + i].insert(0, worst ? "\x1B[31m" : "\x1B[33m").append("\x1B[m");
    }
  }
  lines.resize(std::min(lines.size(), height));
  return lines;
}

std::string_view environment(const char* name) {
  const char* const value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets one
  return value != nullptr ? value : "";
}

/// Sends only the lines that have changed. It changes no mode of the terminal, so that there is
/// nothing to restore however the program ends.
class Screen {
 public:
  void draw(std::vector<std::string> lines, detail::ScreenSize size) {
    if (std::exchange(size_, size) != size) {
      print("\x1B[H\x1B[2J");
      shown_.clear();
    }
    const auto go_to = [](std::size_t line) { print("\x1B[" + std::to_string(line + 1) + 'H'); };
    for (std::size_t i = 0; i < lines.size(); ++i) {
      if (i >= shown_.size() || lines[i] != shown_[i]) {
        go_to(i);
        print(lines[i] + "\x1B[K");
      }
    }
    if (lines != shown_) {
      go_to(lines.size());
      print("\x1B[J");
    }
    shown_ = std::move(lines);
    flush_output();
  }

 private:
  std::optional<detail::ScreenSize> size_;
  std::vector<std::string> shown_;
};

}  // namespace

bool watch(const Arguments& arguments) {
  wait_for_paths(arguments);
  Selection selection(arguments, true);
  Watcher watcher(arguments, selection);
  const bool is_screen = output_is_terminal() && environment("TERM") != "dumb";
  const bool coloured = is_screen && environment("NO_COLOR").empty();
  if (arguments.once || arguments.check || !is_screen) {
    watcher.catch_up(true);
    const std::vector<WatchRow> rows = watcher.rows();
    for (const std::string& line :
         lines_of(rows, arguments.smoothing, "", std::nullopt, coloured)) {
      print(line + '\n');
    }
    selection.tell_of_filters();
    const bool passes = !rows.empty() && std::ranges::none_of(rows, &WatchRow::in_trouble);
    return selection.notices.sound() && (passes || !arguments.check);
  }

  std::string latest_notice;
  selection.notices.divert([&](const std::string& message) { latest_notice = message; });
  Screen screen;
  for (bool first = true;; first = false) {
    watcher.catch_up(first);
    const std::vector<WatchRow> rows = watcher.rows();
    const auto complaints = detail::complaints_of(selection.runs, selection.tags, !rows.empty());
    const std::string notice =
        detail::printable(complaints.empty() ? latest_notice : complaints.front());
    std::optional<detail::ScreenSize> drawn;
    for (const double until = detail::steady_seconds() + arguments.interval;
         !drawn || detail::steady_seconds() < until; pause_for(100)) {
      if (const detail::ScreenSize size = detail::screen_size();
          std::exchange(drawn, size) != size) {
        screen.draw(lines_of(rows, arguments.smoothing, notice, size, coloured), size);
      }
    }
  }
}

}  // namespace ringscribe::program
