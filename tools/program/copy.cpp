#include <algorithm>
#include <cmath>
#include <iomanip>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "base/bytes.hpp"
#include "base/escape.hpp"
#include "compaction/record_output.hpp"
#include "event.pb.h"
#include "format/events.hpp"
#include "format/file_names.hpp"
#include "format/scalar_event.hpp"
#include "job/finish.hpp"
#include "job/relog.hpp"
#include "program/selection.hpp"
#include "program/tag_edits.hpp"
#include "query/true_run.hpp"
#include "storage/projector_config.hpp"
#include "storage/side_files.hpp"

namespace ringscribe::program {
namespace {

namespace fs = std::filesystem;

/// What all the runs of a copy share.
struct Copying {
  const Arguments& arguments;
  Selection& selection;
  TagEdits edits{arguments, selection.tags};
  StepRange steps{arguments.from_step, arguments.to_step};
  detail::FileSystem files = {};
  Progress progress{"copying"};
  detail::ReportHandler report = selection.reporter(progress);
  /// The directories whose values count in a job that has been copied.
  std::set<fs::path> workers = {};
  std::uint64_t values = 0;
  std::uint64_t totals_left_out = 0;
};

/// The tag that a value belongs to: its own, or that of its window, its pool or its mesh.
std::string_view curve_of(const detail::EventParser& parsed, const EventValue& value) {
  std::string_view curve = value.tag;
  if (parsed.workers.folded || parsed.workers.derived) {
    curve = parsed.workers.curve.value_or(parsed.values.front().tag);
  } else if (value.kind == Kind::mesh) {
    curve = value.tag.substr(0, value.tag.rfind('_'));
  }
  return value.tag.starts_with(curve) ? curve : value.tag;
}

/// Writes a run's true points as the one file of a run with one life. Tags that have raw values get
/// those, and are then folded as any job is.
class TrueCopy final : detail::EventSink {
 public:
  TrueCopy(Copying& all, const detail::FoundRun& run, fs::path target)
      : all_(all), run_(run), target_(std::move(target)), staged_(all.files, made(target_)) {}

  void write() {
    detail::RunIndex index(all_.files, run_.directory, run_.only);
    const detail::Outcome outcome = detail::outcome_of(index);
    const auto& segments = index.segments();
    const double began = segments.empty() ? outcome.life : index.began();
    const double opened = began > 0 && began < detail::unix_seconds() ? began : 1;
    out_ = std::make_unique<detail::RecordOutput>(
        segments.empty() || !segments.begin()->second.has_original()
            ? all_.files.create(staged_.path())
            : staged_.create_like(run_.directory / segments.begin()->first),
        false);
    out_->write_record(detail::file_version_event(opened) +
                       detail::mark_field(place_of(outcome, opened)));
    const bool is_trial = outcome.place && outcome.place->trial;
    steps_ = is_trial ? StepRange() : all_.steps;

    detail::DiskShelf shelf(detail::usual_shelf_bytes);
    detail::Refolding raw = raw_values(shelf);
    if (!steps_.holds(0)) {
      copy_points({0, 0}, true);
    }
    copy_points(steps_, false);
    for (detail::Refolded& curve : raw.curves) {
      const std::string& tag = curve.standing.series.tag;
      if (logged_above_.contains(tag)) {
        detail::log_again(*this, curve, all_.edits.name_of(tag, tag).value_or(tag), steps_);
      }
    }
    end_event();
    out_->close();
    std::string seconds = std::to_string(std::llround(std::floor(opened)));
    seconds.insert(0, 10 - std::min<std::size_t>(seconds.size(), 10), '0');
    staged_.publish_or_copy(target_ / ("events.out.tfevents." + seconds + ".0.copy"));
    if (!logged_above_.empty()) {
      detail::finish_job(all_.files, target_, {.joining = detail::Place::Joining::none});
    }
  }

 private:
  fs::path made(const fs::path& directory) {
    all_.files.create_directories(directory);
    return directory;
  }

  /// A run that went wrong stays so, unless the copy ends before it did.
  [[nodiscard]] detail::Place place_of(const detail::Outcome& outcome, double opened) const {
    using How = detail::Ending::How;
    detail::Place place{.opened = opened, .found_run_free = true};
    place.folded_above =
        all_.workers.contains(run_.real) || (outcome.place && outcome.place->folded_above);
    if (outcome.place) {
      place.part = outcome.place->part;
      place.trial = outcome.place->trial;
    }
    place.ending.emplace().how = How::finished;
    if (outcome.is_bad() && all_.steps.last == StepRange().last) {
      const bool has_gaps = outcome.state == detail::Outcome::State::incomplete;
      place.ending = {has_gaps ? How::incomplete : How::failed,
                      outcome.why.empty() ? outcome.state_name() : outcome.why};
    }
    return place;
  }

  /// Notes the tags whose points will be folded again. Their side series must all be copied.
  detail::Refolding raw_values(detail::Shelf& shelf) {
    detail::JobLogs logs = detail::logs_of(all_.files, run_);
    logs.look();
    std::ranges::copy(logs.team(), std::inserter(all_.workers, all_.workers.end()));
    detail::Refolding raw =
        refold(logs, {.from_start = true, .old = {.plain = true, .raw = true}, .raw = true}, shelf);
    for (detail::Refolded& curve : raw.curves) {
      detail::Declaration& series = curve.standing.series;
      if (!raw.declared.contains(series.tag) || raw.disagreeing.contains(series.tag)) {
        continue;
      }
      series = raw.declared.at(series.tag).series;
      const std::optional<std::string> name = all_.edits.name_of(series.tag, series.tag);
      const auto goes_along = [&](const char* side) {
        return all_.edits.name_of(series.tag + side, series.tag) == *name + side;
      };
      const bool has_sides = series.pooled || series.options.spread || series.options.windowed();
      if (name &&
          (!has_sides || std::ranges::all_of(std::array{"/min", "/max", "/count"}, goes_along))) {
        logged_above_[series.tag] = curve.floor;
        claim(series.tag, *name);
      }
    }
    return raw;
  }

  /// With `descriptions`, it copies only the texts that describe the run, whatever the range is.
  void copy_points(StepRange steps, bool descriptions) {
    const auto tell = [&](const ReadNotice& notice) {
      if (!descriptions) {
        all_.report({notice});
      }
    };
    const detail::BytesHandler on_bytes = detail::bytes_to(all_.report);
    detail::TreeEvents events(run_, {.skip_damage = true, .on_notice = tell, .steps = steps},
                              {.counts =
                                   [this](std::string_view tag, Kind) {
                                     all_.edits.name_of(
                                         tag, tag);  // So that it knows of tags outside the range.
                                     return true;
                                   },
                               .on_preparing = on_bytes});
    for (detail::BytesReporter reporter(on_bytes); events.next() != nullptr;) {
      reporter.reach(events.bytes_read());
      const detail::EventParser& parsed = events.parsed();
      const bool describes = !parsed.values.empty() && detail::describes_run(parsed.values.front());
      if (!descriptions || describes) {
        copy_event(parsed, describes);
      }
    }
  }

  void copy_event(const detail::EventParser& parsed, bool describes) {
    const Event& event = parsed.event;
    if (parsed.workers.total && steps_ != StepRange()) {
      ++all_.totals_left_out;
    } else if (event.values.empty()) {
      if (!parsed.writer && !parsed.section && !event.restart && !parsed.workers.is_log() &&
          parsed.erased.empty() && steps_.holds(event.step)) {
        out_->write_record(event.bytes);
      }
    } else if (event.values.front().tag == "__run_graph__") {
      out_->write_record(event.bytes);
    } else {
      std::string entries;
      for (const EventValue& value : event.values) {
        add_value(parsed, value, describes, entries);
      }
      if (!entries.empty()) {
        out_->write_record(detail::event_of(event.wall_time, event.step, entries)
                               .append(parsed.workers.idle ? detail::idle_field : ""));
      }
    }
  }

  void add_value(const detail::EventParser& parsed, const EventValue& value, bool describes,
                 std::string& entries) {
    if (describes || detail::facts_of(value.kind).stepless) {
      detail::append_field(entries, 1, value.bytes);
      return;
    }
    const std::string_view curve = curve_of(parsed, value);
    const std::optional<std::string>& name = all_.edits.name_of(value.tag, curve);
    if (!name) {
      return;
    }
    ++all_.values;
    const bool is_first = claim(value.tag, *name);
    if (const auto logged = logged_above_.find(curve);
        logged != logged_above_.end() && parsed.event.step > logged->second) {
      return;
    }
    // Some writers say what a tensor is only in its first value.
    std::string bytes;
    if (is_first && !value.plugin.empty()) {
      wire::Value described;
      detail::set_plugin(described, value.plugin);
      bytes = described.SerializeAsString();
    }
    bytes += *name == value.tag ? std::string(value.bytes) : with_tag(value.bytes, *name);
    detail::append_field(entries, 1, bytes);
    if (const double number = value.number.value_or(0);
        value.plugin.empty() && static_cast<float>(number) != number && !std::isnan(number)) {
      wire::Value exact;
      exact.set_tag(std::string(detail::exact_prefix) + *name);
      detail::set_tensor(exact, {&number, Dims()});
      detail::append_field(entries, 1, exact.SerializeAsString());
    }
  }

  /// Returns whether the name is new. Two curves under one name would abandon each other's points.
  bool claim(std::string_view tag, const std::string& name) {
    const auto [found, is_new] = sources_.try_emplace(name, tag);
    if (found->second != tag) {
      throw BadUsage("--rename would give " + detail::quote(tag) + " and " +
                     detail::quote(found->second) + " one name in " +
                     detail::quote_path(run_.name) + ": drop one of them");
    }
    return is_new;
  }

  char* append(std::size_t size, std::uint64_t /*calls*/) override {
    end_event();
    event_.resize(size);
    return event_.data();
  }
  void end_event() {
    if (!event_.empty()) {
      out_->write_record(std::exchange(event_, {}));
    }
  }

  Copying& all_;
  const detail::FoundRun& run_;
  fs::path target_;
  detail::Staged staged_;
  std::unique_ptr<detail::RecordOutput> out_;
  StepRange steps_;
  detail::TagMap<std::optional<std::int64_t>> logged_above_;
  /// By each name in the copy.
  detail::TagMap<std::string> sources_;
  std::string event_;
};

/// The text after `key` that stands between quotation marks, for each time that it occurs.
std::vector<std::string> quoted_after(const std::string& entry, const std::string& key) {
  std::vector<std::string> texts;
  for (std::size_t at = entry.find(key); at != std::string::npos; at = entry.find(key, at + 1)) {
    std::istringstream(entry.substr(at + key.size())) >> std::quoted(texts.emplace_back());
  }
  return texts;
}

/// Copies the projector's entries of the chosen tags and steps, with their files.
void copy_embeddings(Copying& all, const fs::path& run, const fs::path& target) {
  const char* const config = detail::ProjectorConfig::file_name;
  const std::string text =
      "\n" + detail::ProjectorConfig::joined(detail::read_if_present(all.files, run / config), "");
  const std::string start = "\nembeddings";
  std::string kept;
  for (std::size_t at = text.find(start), end = 0; at != std::string::npos; at = end) {
    end = text.find(start, at + 1);
    std::string entry = text.substr(at + 1, end - at);
    const std::vector<std::string> names = quoted_after(entry, "tensor_name:");
    const std::string name = names.empty() ? "" : names.front();
    const std::string tag = name.substr(0, name.rfind(':'));
    const std::optional<std::string>& renamed = all.edits.name_of(tag, tag);
    const char* const step = name.c_str() + std::min(tag.size() + 1, name.size());
    if (!renamed || !all.steps.holds(std::strtoll(step, nullptr, 10))) {
      continue;
    }
    if (const std::size_t found = entry.find(detail::quote_pbtxt(name)); found < entry.size()) {
      entry.replace(found, detail::quote_pbtxt(name).size(),
                    detail::quote_pbtxt(*renamed + name.substr(tag.size())));
    }
    for (const fs::path file : quoted_after(entry, "_path:")) {
      const fs::path inside = file.lexically_normal();
      if (inside.is_relative() && !inside.native().starts_with("..") &&
          is_regular_file(symlink_status(run / inside))) {
        create_directories((target / inside).parent_path());
        copy_file(run / inside, target / inside, fs::copy_options::skip_existing);
      }
    }
    kept += entry;
  }
  if (!kept.empty()) {
    const detail::Staged staged(all.files, target);
    staged.write(kept);
    staged.publish_or_copy(target / config);
  }
}

void copy_run(Copying& all, const detail::FoundRun& run) {
  const bool is_alone = all.selection.events.all_runs().size() == 1;
  const fs::path target = all.arguments.output / (is_alone && !run.only.empty() ? "." : run.name);
  TrueCopy(all, run, target.lexically_normal()).write();
  if (run.only.empty()) {
    copy_embeddings(all, run.directory, target);
    if (const fs::path artifacts = run.directory / "artifacts"; is_directory(artifacts)) {
      fs::copy(artifacts, target / "artifacts",
               fs::copy_options::recursive | fs::copy_options::copy_symlinks);
    }
  }
}

}  // namespace

bool copy(const Arguments& arguments) {
  Selection selection(arguments);
  require_unused(arguments.output);
  Copying all{arguments, selection};
  const fs::path output = weakly_canonical(absolute(arguments.output));
  for (const detail::FoundRun& run : selection.events.runs()) {
    if (run.only.empty() && output.native().starts_with(run.real.native() + '/')) {
      throw BadUsage("the output lies inside the run " +
                     detail::quote_path(run.directory.native()));
    }
  }
  const bool existed = exists(output);
  try {
    for (const detail::FoundRun& run : selection.events.runs()) {
      copy_run(all, run);
    }
  } catch (...) {
    // Half a copy would pass for a whole one.
    std::error_code ignored;
    remove_all(output, ignored);
    if (existed) {
      create_directory(output, ignored);
    }
    throw;
  }
  print("copied " + count_text(all.values, "point") + " of " +
        count_text(selection.events.runs().size(), "run") + '\n');
  selection.tell_of_filters();
  all.edits.complain_of_unused();
  if (all.values == 0) {
    complain("the copy has no points: none has the chosen tags and steps");
  }
  if (all.totals_left_out != 0) {
    complain("left out the totals of " + count_text(all.totals_left_out, "distribution") +
             ", because they cover other steps too");
  }
  return selection.notices.sound() && !selection.events.runs().empty();
}

}  // namespace ringscribe::program
