#include "compaction/archive.hpp"

#include <algorithm>
#include <iterator>
#include <stdexcept>
#include <vector>

#include "base/utf8.hpp"
#include "compaction/record_output.hpp"
#include "format/events.hpp"
#include "format/file_names.hpp"
#include "layout/part_files.hpp"
#include "read/segment_events.hpp"

namespace ringscribe::detail {
namespace {

constexpr std::size_t chunk_size = std::size_t{256} << 10;

/// Returns whether the archive holds the whole original file. Throws if the archive's content is
/// not a prefix of the original.
bool holds_all(CompactionContext& context, ByteSource archive, const std::string& name) {
  ByteSource original(context.files.open(context.path(name)));
  std::vector<char> archived(chunk_size);
  std::vector<char> expected(chunk_size);
  while (const std::size_t count = archive.read(archived)) {
    context.checkpoint(0);
    if (std::string_view(archived.data(), count) != original.fill({expected.data(), count})) {
      throw std::runtime_error(quote_path(context.path(name).native()) +
                               " differs from the archive " + quote_path(archive_name(name)) +
                               ": move one of them away");
    }
  }
  return archive.compressed() && !archive.damaged() && !archive.cut_short() &&
         original.read(expected) == 0;
}

void copy_all(CompactionContext& context, ByteSource& source, RecordOutput& out) {
  source.for_each_piece([&](std::string_view piece) {
    context.checkpoint(piece.size());
    out.write_bytes(piece);
  });
}

}  // namespace

bool complete_part_file(CompactionContext& context, const std::string& name) {
  const Original found = judge_original(context.index, name);
  if (found == Original::part_of_archive) {
    const Segment& segment = context.index.segments().at(name);
    ByteSource archive(context.files.open(context.path(segment.archive)));
    context.make({.name = name, .source = name, .source_as_read = segment.file},
                 [&](RecordOutput& out) {
                   copy_all(context, archive, out);
                   if (archive.damaged() || archive.cut_short()) {
                     throw std::runtime_error(quote_path(context.path(segment.archive).native()) +
                                              " is damaged or cut short: copy it again");
                   }
                 });
  }
  return found != Original::part_of_thinned;
}

FileInfo archive_segment(CompactionContext& context, const std::string& name) {
  ByteSource original(context.files.open(context.path(name)));
  const auto target = context.path(archive_name(name));
  if (auto old = context.files.open_if_present(target);
      old && holds_all(context, ByteSource(std::move(old)), name)) {
    context.files.sync(target);
    return original.info();
  }
  context.make(
      {.name = archive_name(name), .source = name, .source_as_read = original.info(), .gzip = true},
      [&](RecordOutput& out) { copy_all(context, original, out); });
  return original.info();
}

bool shed_media(CompactionContext& context, const std::string& archive) {
  OpenSegment source = context.open(archive);
  const NoticeHandler quietly = ignore_notice;
  EventParser parser;
  // The buckets of a distribution are one point with its numbers.
  const auto has_media = [&parser] {
    return std::ranges::any_of(parser.values, is_media) &&
           !(parser.workers.folded && parser.values.front().number);
  };
  bool any = false;
  while (!any && next_event(source, parser, quietly)) {
    context.checkpoint(0);
    any = has_media();
  }
  if (!any) {
    return false;
  }
  const FileInfo as_read = source.scanner.source().info();
  context.make({.name = archive, .source = archive, .source_as_read = as_read, .gzip = true},
               [&](RecordOutput& out) {
                 out.write_record(file_version_event(source.head.wall_time, no_media_writer) +
                                  source.head.mark);
                 source.scanner.select(source.head.end);
                 std::vector<EventValue> kept;
                 while (next_event(source, parser, quietly)) {
                   context.checkpoint(0);
                   kept.clear();
                   std::ranges::remove_copy_if(parser.values, std::back_inserter(kept), is_media);
                   out.write_event(parser.event, has_media() ? kept : parser.values);
                 }
               });
  return true;
}

}  // namespace ringscribe::detail
