#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "base/utf8.hpp"
#include "format/kinds.hpp"
#include "format/tag_map.hpp"
#include "job/outcome.hpp"
#include "program/json_text.hpp"
#include "program/selection.hpp"
#include "program/sparkline.hpp"
#include "program/table.hpp"

namespace ringscribe::program {
namespace {

struct TagFacts {
  explicit TagFacts(const EventValue& first) : kind(first.kind) {}

  void add(const EventValue& value, std::int64_t step) {
    least_step = count == 0 ? step : std::min(least_step, step);
    greatest_step = count == 0 ? step : std::max(greatest_step, step);
    went_back |= count != 0 && step <= last_step;
    last_step = step;
    ++count;
    bytes += value.bytes.size();
    if (value.number && kind == Kind::scalar) {
      last_value = value.number;
      sparkline.add(*value.number);
    }
  }

  Kind kind;
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  std::int64_t least_step = 0;
  std::int64_t greatest_step = 0;
  std::int64_t last_step = 0;
  bool went_back = false;
  std::optional<double> last_value;
  Sparkline sparkline;
};

struct RunFacts {
  std::string name;
  detail::Hparams hparams = {};
  std::map<std::string, detail::Facts> lives = {};
  detail::RunIndex::Usage usage = {};
  std::uint64_t events = 0;
  std::uint64_t restarts = 0;
  /// Whether every point that was written is still there.
  bool complete = true;
  detail::Outcome outcome = {};
  std::vector<std::pair<std::string, TagFacts>> tags = {};
};

detail::RunIndex::Usage usage_of(const detail::RunIndex& index) {
  try {
    return index.usage();
  } catch (const std::system_error&) {
    return {};  // Reading the run says what is wrong.
  }
}

std::string remark_on(const detail::Outcome& outcome) {
  using State = detail::Outcome::State;
  if (outcome.never_closed()) {
    return ", never closed" + (outcome.why.empty() ? "" : " by " + detail::printable(outcome.why)) +
           ", so its end may be missing";
  }
  if (outcome.state == State::open) {
    return ", still open";
  }
  return outcome.is_bad() ? ", " + outcome.text() : "";
}

/// Stops early at a reason against the hope that the run is plain.
void count_events(detail::TreeEvents& events, RunFacts& facts, detail::TagMap<TagFacts>& tags) {
  Progress progress("reading");
  for (const Event* event = nullptr; !events.doubts() && (event = events.next()) != nullptr;) {
    progress.update([&events] { return events.bytes_read(); });
    ++facts.events;
    facts.restarts += event->restart ? 1 : 0;
    for (const EventValue& value : event->values) {
      detail::entry_of(tags, value.tag, value).add(value, event->step);
    }
    events.take_plain_scalars([&](const detail::PlainScalars& scalars) {
      ++facts.events;
      scalars.for_each([&](std::string_view tag, double number, std::string_view bytes) {
        const EventValue value{.tag = tag, .kind = Kind::scalar, .number = number, .bytes = bytes};
        detail::entry_of(tags, tag, value).add(value, scalars.step);
      });
    });
  }
}

RunFacts read_facts(detail::FileSystem& files, const detail::FoundRun& run, RunFacts facts,
                    Selection& selection) {
  const auto on_notice = [&](const ReadNotice& notice) {
    facts.complete = facts.complete && (notice.cause == ReadNotice::Cause::torn_tail ||
                                        notice.cause == ReadNotice::Cause::abandoned);
    selection.notices(notice);
  };
  detail::TagMap<TagFacts> tags;
  detail::TreeEvents events(run,
                            {.skip_damage = true,
                             .apply_restarts = selection.events.options().apply_restarts,
                             .on_notice = on_notice},
                            {.hopeful = true});
  count_events(events, facts, tags);
  if (events.hopes() && (events.doubts() || std::ranges::any_of(tags, [](const auto& one) {
                           return one.second.went_back;
                         }))) {
    events.start_again();
    facts.events = facts.restarts = 0;
    tags.clear();
    count_events(events, facts, tags);
  }
  detail::RunIndex index(files, run.directory, run.only);
  facts.outcome = detail::outcome_of(index);
  facts.usage = usage_of(index);
  for (const auto& [tag, found] : tags) {
    if (selection.tags(tag)) {
      facts.tags.emplace_back(tag, found);
    }
  }
  std::ranges::sort(facts.tags, {}, &decltype(facts.tags)::value_type::first);
  return facts;
}

Json json_of(const RunFacts& run) {
  Json tags = Json::array();
  for (const auto& [tag, facts] : run.tags) {
    tags.push_back({{"tag", tag},
                    {"kind", detail::kind_name(facts.kind)},
                    {"count", facts.count},
                    {"min_step", facts.least_step},
                    {"max_step", facts.greatest_step},
                    {"last_step", facts.last_step},
                    {"last_value", or_null(facts.last_value)},
                    {"bytes", facts.bytes}});
  }
  Json lives = Json::array();
  for (const detail::Facts& facts : run.lives | std::views::values) {
    Json& life = lives.emplace_back();
    for (const auto& [name, value] : facts) {
      life[name] = name == "dirty" ? Json(value == "true") : Json(value);
    }
  }
  return {{"name", run.name},
          {"files", run.usage.files},
          {"bytes", run.usage.bytes},
          {"events", run.events},
          {"restarts", run.restarts},
          {"complete", run.complete},
          {"never_closed", run.outcome.never_closed()},
          {"state", run.outcome.state_name()},
          {"reason", run.outcome.why.empty() ? Json() : Json(run.outcome.why)},
          {"hparams", json_settings(run.hparams)},
          {"provenance", std::move(lives)},
          {"tags", std::move(tags)}};
}

void print_table(const RunFacts& run) {
  print(detail::printable(run.name) + ": " + count_text(run.events, "event") + " in " +
        count_text(run.usage.files, "file") + ", " + size_text(run.usage.bytes) +
        (run.restarts != 0 ? ", " + count_text(run.restarts, "restart mark") : "") +
        (run.complete || run.outcome.state == detail::Outcome::State::incomplete ? ""
                                                                                 : ", incomplete") +
        remark_on(run.outcome) + '\n');
  const char* separator = "  hyperparameters: ";
  for (const auto& [name, value] : run.hparams) {
    print(std::exchange(separator, ", ") + detail::printable(name + '=' + detail::text_of(value)));
  }
  print(run.hparams.empty() ? "" : "\n");
  for (const detail::Facts& facts : run.lives | std::views::values) {
    separator = "  provenance: ";
    for (const auto& [name, value] : facts) {
      print(std::exchange(separator, "    ") + detail::printable((name + ' ').append(value)) +
            '\n');
    }
  }
  if (run.tags.empty()) {
    return;
  }
  Table table;
  const auto add = [&](std::string title, auto cell) {
    table.add(std::move(title), Table::Align::right, run.tags | std::views::values, cell);
  };
  add("kind", [](const TagFacts& facts) { return detail::kind_name(facts.kind); });
  add("count", [](const TagFacts& facts) { return std::to_string(facts.count); });
  add("steps", [](const TagFacts& facts) {
    return std::to_string(facts.least_step) + ".." + std::to_string(facts.greatest_step);
  });
  add("last", [](const TagFacts& facts) {
    return facts.last_value ? rounded_text(*facts.last_value) : "";
  });
  add("size", [](const TagFacts& facts) { return size_text(facts.bytes); });
  if (output_is_terminal()) {
    add("", [](const TagFacts& facts) { return facts.sparkline.text(); });
  }
  table.add("tag", Table::Align::left, run.tags,
            [](const auto& one) { return detail::printable(one.first); });
  for (const std::string& line : table.lines()) {
    print("  " + line + '\n');
  }
}

}  // namespace

bool inspect(const Arguments& arguments) {
  detail::FileSystem files;
  Selection selection(arguments);
  const detail::Sweep sweep = selection.read_hparams();
  Json runs = Json::array();
  const char* separator = "";
  for (const detail::SweepRun& run : sweep.runs) {
    if (!selection.runs(run.found.name)) {
      continue;
    }
    const RunFacts facts =
        read_facts(files, run.found, {run.found.name, sweep.hparams_of(run), run.lives}, selection);
    if (arguments.json) {
      runs.push_back(json_of(facts));
    } else {
      print(std::exchange(separator, "\n"));
      print_table(facts);
      flush_output();
    }
  }
  if (arguments.json) {
    print(json_text({{"runs", std::move(runs)}}, 2) + '\n');
  }
  selection.tell_of_filters();
  return selection.notices.sound();
}

}  // namespace ringscribe::program
