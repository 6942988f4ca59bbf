#include "read/segment_events.hpp"

#include <utility>

#include "base/utf8.hpp"
#include "format/file_names.hpp"

namespace ringscribe::detail {
namespace {

using Cause = ReadNotice::Cause;

[[gnu::noinline]] ReadNotice notice_at(const OpenSegment& segment, Cause cause,
                                       const Scanned& place, std::string_view problem) {
  std::string message =
      quote_path(segment.path.native()) + " at offset " + std::to_string(place.offset);
  message.append(segment.scanner.source().compressed() ? " of its decompressed bytes: " : ": ")
      .append(problem);
  if (place.size != 0) {
    message += " (" + std::to_string(place.size) + " bytes passed over)";
  }
  return {cause, segment.path, place.offset, place.size, message};
}

/// For a file that does not start with an event. Returns whether there is nothing to read.
[[gnu::noinline]] bool is_stand_in(OpenSegment& segment, const NoticeHandler& on_notice) {
  const std::uint64_t size = segment.scanner.source().info().size;
  const bool is_pointer = segment.scanner.starts_with("version https://git-lfs.");
  if (!is_pointer && (!segment.is_archive || size >= record_overhead)) {
    return false;
  }
  if (!std::exchange(segment.told_of_loss, true)) {
    const std::string file = quote_path(segment.path.native());
    on_notice(
        {.cause = is_pointer ? Cause::lfs_pointer : Cause::damage,
         .file = segment.path,
         .skipped_bytes = size,
         .message = is_pointer
                        ? file + " is a pointer of Git LFS, and has no events: run git lfs pull"
                        : "the archive " + file + " has only " + count_text(size, "byte")});
  }
  return true;
}

}  // namespace

bool next_event(OpenSegment& segment, EventParser& parser, const NoticeHandler& on_notice) {
  if (segment.head.form == Form::unknown && segment.scanner.offset() == 0 &&
      is_stand_in(segment, on_notice)) [[unlikely]] {
    return false;
  }
  for (;;) {
    const Scanned next = segment.scanner.next();
    if (next.what == Scanned::What::record) [[likely]] {
      const std::string_view problem = parser.parse(next.bytes);
      if (problem.empty()) [[likely]] {
        parser.event.offset = next.offset;
        return true;
      }
      on_notice(notice_at(segment, Cause::damage, next, problem));
    } else if (next.what == Scanned::What::damage) {
      on_notice(notice_at(segment, Cause::damage, next, next.bytes));
    } else if (const ByteSource& source = segment.scanner.source();
               source.cut_short() && !source.damaged() &&
               std::exchange(segment.is_archive, false)) {
      // An archive gets its name only when it is complete, so a torn tail in one is damage.
      on_notice(notice_at(segment, Cause::damage, next, "the archive is cut short"));
    } else if (next.what == Scanned::What::torn_tail) {
      on_notice(notice_at(segment, Cause::torn_tail, next, next.bytes));
    } else {
      return false;
    }
  }
}

void tell_if_incomplete(const OpenSegment& segment, const std::string& name,
                        const NoticeHandler& on_notice) {
  const std::string file = quote_path(segment.path.native());
  if (segment.head.form == Form::preview) {
    on_notice({.cause = Cause::missing_archive,
               .file = segment.path,
               .offset = segment.scanner.offset(),
               .message = file + " is a preview, with thinned curves, and the archive " +
                          quote_path(archive_name(name)) + " is missing"});
  } else if (segment.head.form == Form::no_media) {
    on_notice({.cause = Cause::shed_media,
               .file = segment.path,
               .message = file + " has lost its media to a disk budget"});
  }
}

}  // namespace ringscribe::detail
