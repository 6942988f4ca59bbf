// `repair` and `expand`.

#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "base/utf8.hpp"
#include "compaction/record_output.hpp"
#include "format/events.hpp"
#include "format/file_names.hpp"
#include "program/selection.hpp"
#include "read/segment_events.hpp"
#include "storage/side_files.hpp"

namespace ringscribe::program {
namespace {

/// Returns a name for the copy that TensorBoard will recognize as an event file.
std::string output_name(const std::string& name) {
  return detail::is_event_file_name(name) ? name
                                          : detail::archived_name(name).value_or(
                                                "events.out.tfevents.0000000000." + name + ".0");
}

/// What it says of the files around it would make the copy seem damaged in its turn.
std::string header_of_repaired(double wall_time, std::string_view writer, detail::Place place) {
  place.serial = 0;
  if (place.ending) {
    place.ending->size = 0;
  }
  return detail::file_version_event(wall_time, writer) + detail::mark_field(place);
}

/// Writes each segment of some runs as a plain event file under another directory.
class RunCopier {
 public:
  /// With `exact`, the bytes are copied as they are. Without, only the intact records.
  RunCopier(const Arguments& arguments, bool exact) : arguments_(arguments), exact_(exact) {}

  void copy_all() {
    const auto runs = runs_at(files_, arguments_.paths, notices_);
    require_unused(arguments_.output);
    readable = notices_.sound();
    for (const detail::FoundRun& run : runs) {
      detail::RunIndex index(files_, run.directory, run.only);
      index.refresh();
      // Among several paths, a file is a run that has the file's name.
      const std::filesystem::path place =
          run.only.empty() ? run.name : std::filesystem::path(run.name).parent_path().native();
      const bool file_to_file = runs.size() == 1 && !run.only.empty() &&
                                index.segments().size() == 1 && !files_.info(arguments_.output) &&
                                detail::is_event_file_name(arguments_.output.filename().native());
      // Opening a segment can refresh the index.
      for (std::string name; index.segments().upper_bound(name) != index.segments().end();) {
        name = index.segments().upper_bound(name)->first;
        copy(index, name,
             file_to_file ? absolute(arguments_.output)
                          : arguments_.output / place / output_name(name));
      }
    }
  }

  std::uint64_t files_written = 0;
  std::uint64_t bytes_read = 0;
  std::uint64_t records = 0;
  std::uint64_t bytes_passed_over = 0;
  /// Whether every source still held all the data that was once written to it.
  bool whole = true;
  bool readable = true;

 private:
  void copy(detail::RunIndex& index, const std::string& name, const std::filesystem::path& target) {
    std::optional<detail::OpenSegment> source;
    try {
      source = index.open(name);
    } catch (const std::system_error& error) {
      complain(error.what());
      readable = false;
    }
    if (!source) {
      return;
    }
    detail::tell_if_incomplete(*source, name, on_notice_);
    files_.create_directories(target.parent_path());
    const detail::Staged staged(files_, target.parent_path());
    detail::RecordOutput out(staged.create_like(source->path), false);
    if (exact_ && source->head.form != detail::Form::preview) {
      copy_bytes(std::move(source->scanner).take_source(), source->path, out);
    } else {
      copy_records(*source, out);
    }
    out.close();
    staged.publish_or_copy(target);
    ++files_written;
  }

  void copy_bytes(detail::ByteSource source, const std::filesystem::path& path,
                  detail::RecordOutput& out) {
    source.for_each_piece([&](std::string_view piece) {
      out.write_bytes(piece);
      bytes_read += piece.size();
      progress_.update([this] { return bytes_read; });
    });
    if (source.damaged() || source.cut_short()) {
      on_notice_({.message = detail::quote_path(path.native()) +
                             " is damaged or cut short: try ringscribe repair"});
    }
  }

  void copy_records(detail::OpenSegment& source, detail::RecordOutput& out) {
    detail::EventParser parser;
    for (bool first = true; detail::next_event(source, parser, on_notice_); first = false) {
      if (first && parser.event.offset != 0 && !parser.writer) {
        // The version event was lost. Without one, the Python loader would discard points every
        // time that a step goes back.
        const bool preview = source.head.form == detail::Form::preview;
        out.write_record(detail::file_version_event(parser.event.wall_time,
                                                    preview ? detail::preview_writer : "repaired"));
      }
      if (first && parser.writer && source.head.place && !exact_) {
        out.write_record(
            header_of_repaired(source.head.wall_time, *parser.writer, *source.head.place));
      } else {
        out.write_record(parser.event.bytes);
      }
      ++records;
      bytes_read += parser.event.bytes.size();
      progress_.update([this] { return bytes_read; });
    }
  }

  const Arguments& arguments_;
  bool exact_;
  detail::FileSystem files_;
  Notices notices_;
  Progress progress_{"copying"};
  detail::NoticeHandler on_notice_ = [this](const ReadNotice& notice) {
    complain(notice.message);
    bytes_passed_over += notice.skipped_bytes;
    whole = false;
  };
};

}  // namespace

bool repair(const Arguments& arguments) {
  RunCopier copier(arguments, false);
  copier.copy_all();
  print("salvaged " + count_text(copier.records, "record") + " into " +
        count_text(copier.files_written, "file") + ", and passed over " +
        count_text(copier.bytes_passed_over, "byte") + '\n');
  return copier.readable && (copier.records != 0 || copier.whole);
}

bool expand(const Arguments& arguments) {
  RunCopier copier(arguments, true);
  copier.copy_all();
  print("wrote " + count_text(copier.files_written, "file") + ", " + size_text(copier.bytes_read) +
        (copier.whole ? "\n" : ", not all of them as they first were\n"));
  return copier.readable && copier.whole;
}

}  // namespace ringscribe::program
