#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "base/escape.hpp"
#include "format/kinds.hpp"
#include "format/tag_map.hpp"
#include "os/file_system.hpp"
#include "program/scalar_rows.hpp"
#include "program/selection.hpp"

namespace ringscribe::program {
namespace {

/// One tag of the run that is being exported.
struct ExportedTag {
  bool selected = false;
  std::string label = {};
  std::filesystem::path folder = {};
  /// The step of the last media file that was saved, and the number of files at that step.
  std::int64_t step = 0;
  std::uint64_t files_at_step = 0;
};

std::filesystem::path media_folder(std::filesystem::path folder, std::string_view run,
                                   std::string_view tag) {
  for (const auto& part : std::filesystem::path(run == "." ? "" : run)) {
    folder /= detail::escape_file_name(part.native());
  }
  return folder / detail::escape_file_name(tag);
}

/// As `<step>.png`, and a step's further files as `<step>-2.png` and so on.
void save(const MediaFile& media, std::int64_t step, ExportedTag& tag) {
  detail::FileSystem files;
  files.create_directories(tag.folder);
  tag.files_at_step = std::exchange(tag.step, step) == step ? tag.files_at_step : 0;
  for (;;) {
    const std::string number =
        ++tag.files_at_step > 1 ? '-' + std::to_string(tag.files_at_step) : "";
    if (const auto path = tag.folder / (std::to_string(step) + number + '.' + media.extension);
        !files.info(path)) {
      const auto file = files.create(path);
      file->write(media.bytes);
      file->close();
      return;
    }
  }
}

class Exporter {
 public:
  Exporter(const Arguments& arguments, Selection& selection)
      : arguments_(arguments),
        selection_(selection),
        sweep_(arguments.hparams ? selection.read_hparams() : detail::Sweep()),
        rows_(
            arguments.format == Arguments::Format::text ? Arguments::Format::csv : arguments.format,
            detail::hparam_columns(sweep_)) {}

  void take(const detail::EventParser& parsed) {
    const Event& event = parsed.event;
    if (event.run != run_) {
      enter_run(event.run);
    }
    const bool in_range = selection_.events.options().steps.holds(event.step);
    if (in_range && !arguments_.raw && parsed.workers.raw &&
        tag_of(parsed.workers.raw->tag).selected) {
      raw_values_ += parsed.workers.raw->count;
    }
    if (in_range && !arguments_.raw && parsed.workers.pooled && parsed.workers.folded &&
        !parsed.workers.staged && !event.values.empty() &&
        tag_of(event.values.front().tag).selected) {
      raw_values_ += *parsed.workers.folded;
    }
    for (const EventValue& value : event.values) {
      if (ExportedTag& tag = tag_of(value.tag); tag.selected) {
        in_range_ += detail::facts_of(value.kind).makes_curve ? 1U : 0U;
        take(event, value, tag);
      }
    }
  }

  void tell_of_what_is_left_out() const {
    if (in_range_ == 0 && selection_.events.options().steps != StepRange()) {
      complain("no value is in the range of steps");
    }
    if (other_values_ != 0) {
      complain("left out " + count_text(other_values_, "value") + " of other kinds than scalars" +
               (arguments_.media.empty() ? "" : " and media"));
    }
    if (raw_values_ != 0) {
      complain("left out " + count_text(raw_values_, "raw value") +
               ", and printed the mean of each step that has them: give --raw for each");
    }
  }

 private:
  void enter_run(std::string_view run) {
    run_ = run;
    tags_.clear();
    if (arguments_.hparams) {
      while (sweep_.runs[in_sweep_].found.name != run) {  // Both have the runs in one order.
        ++in_sweep_;
      }
      rows_.set_hparams(sweep_.hparams_of(sweep_.runs[in_sweep_]));
    }
  }

  ExportedTag& tag_of(std::string_view name) {
    ExportedTag& tag = detail::entry_of(tags_, name);
    if (tag.label.empty()) {
      tag = {selection_.tags(name), rows_.label(run_, name),
             media_folder(arguments_.media, run_, name)};
    }
    return tag;
  }

  void take(const Event& event, const EventValue& value, ExportedTag& tag) {
    if (value.kind == Kind::scalar && value.number) {
      rows_.print_row(tag.label, event.step, event.wall_time, *value.number, event.draft);
      return;
    }
    const std::vector<MediaFile> files =
        arguments_.media.empty() ? std::vector<MediaFile>() : media_files(value);
    for (const MediaFile& media : files) {
      save(media, event.step, tag);
    }
    const bool describes_run =
        detail::facts_of(value.kind).stepless || value.tag.starts_with("_hparams_/");
    other_values_ += files.empty() && !describes_run ? 1U : 0U;
  }

  const Arguments& arguments_;
  Selection& selection_;
  detail::Sweep sweep_;
  std::size_t in_sweep_ = 0;
  ScalarRows rows_;
  std::string run_;
  detail::TagMap<ExportedTag> tags_;
  std::uint64_t in_range_ = 0;
  std::uint64_t other_values_ = 0;
  std::uint64_t raw_values_ = 0;
};

}  // namespace

bool export_values(const Arguments& arguments) {
  Selection selection(arguments);
  if (!arguments.media.empty()) {
    require_unused(arguments.media);
  }
  Exporter exporter(arguments, selection);
  Progress progress("exporting", !output_is_terminal());
  for (detail::TreeEvents& events = selection.events; events.next() != nullptr;) {
    progress.update([&events] { return events.bytes_read(); });
    exporter.take(events.parsed());
  }
  selection.tell_of_filters();
  exporter.tell_of_what_is_left_out();
  return selection.notices.sound();
}

}  // namespace ringscribe::program
