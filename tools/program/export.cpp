#include <string>
#include <utility>

#include "base/escape.hpp"
#include "os/file_system.hpp"
#include "program/scalar_rows.hpp"
#include "program/selection.hpp"
#include "read/tag_map.hpp"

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

}  // namespace

bool export_values(const Arguments& arguments) {
  Notices notices;
  Reader reader(arguments.path, read_options(arguments, notices));
  if (!arguments.media.empty()) {
    require_unused(arguments.media);
  }
  ScalarRows rows(arguments.format == Arguments::Format::text ? Arguments::Format::csv
                                                              : arguments.format);
  Progress progress("exporting", !output_is_terminal());
  std::string run;
  detail::TagMap<ExportedTag> tags;
  while (const Event* const event = reader.next()) {
    progress.update([&reader] { return reader.bytes_read(); });
    if (event->step < arguments.from_step || event->step > arguments.to_step) {
      continue;
    }
    if (event->run != run) {
      run = event->run;
      tags.clear();
    }
    for (const EventValue& value : event->values) {
      ExportedTag& tag = detail::entry_of(tags, value.tag);
      if (tag.label.empty()) {
        tag = {matches(arguments.tags, value.tag), rows.label(run, value.tag),
               media_folder(arguments.media, run, value.tag)};
      }
      if (tag.selected && value.kind == Kind::scalar && value.number) {
        rows.print_row(tag.label, event->step, event->wall_time, *value.number);
      } else if (tag.selected && !arguments.media.empty()) {
        for (const MediaFile& media : media_files(value)) {
          save(media, event->step, tag);
        }
      }
    }
  }
  return notices.sound();
}

}  // namespace ringscribe::program
