#include "job/bookmark.hpp"

#include <algorithm>

#include "curve/value_log.hpp"
#include "event.pb.h"
#include "os/clock.hpp"
#include "workers.pb.h"

namespace ringscribe::detail {

Bookmark bookmark_at(JobLogs& logs) {
  Bookmark bookmark;
  for (const auto& [name, source] : logs.workers()) {
    if (!source.cursor.file.empty()) {
      bookmark.workers.emplace(name, source.cursor);
    }
  }
  // Where each life is one writer's, none can turn out to be another's.
  for (const auto& [id, session] : logs.sessions()) {
    if (!session.in_run || session.place.has_rank() || logs.restarts.contains(id)) {
      bookmark.sessions[id].life = session.counts ? session.author.life : 0;
    }
  }
  for (const auto& [id, steps] : logs.restarts) {
    bookmark.sessions[id].restarts = steps;
  }
  return bookmark;
}

std::size_t write_bookmark(EventSink& sink, const Bookmark& bookmark) {
  wire::WorkerFields fields;
  wire::Bookmark& out = *fields.mutable_bookmark();
  out.set_partial(bookmark.partial);
  for (const auto& [name, cursor] : bookmark.workers) {
    wire::Bookmark::Log& log = *out.add_logs();
    log.set_folder(name);
    log.set_file(cursor.file);
    log.set_offset(cursor.offset);
  }
  for (const auto& [id, writer] : bookmark.sessions) {
    wire::Bookmark::Session& session = *out.add_sessions();
    session.set_id(id);
    session.set_life(writer.life);
    session.mutable_restarts()->Add(writer.restarts.begin(), writer.restarts.end());
  }
  for (const Standing& standing : bookmark.curves) {
    if (!standing.highest && !standing.open.any() && standing.declared == 0) {
      continue;
    }
    wire::Bookmark::Curve& curve = *out.add_curves();
    write_declaration(standing.series, *curve.mutable_series());
    curve.set_life(standing.life);
    curve.set_declared(standing.declared);
    curve.set_highest(standing.highest.value_or(lowest_step));
    curve.set_highest_step(standing.highest_of_steps);
    if (standing.open.any()) {
      curve.set_open(standing.open.position);
      curve.set_open_step(standing.open.step);
    }
    if (standing.series.options.by_clock()) {
      curve.set_shown_step(standing.shown_step);
    }
    if (standing.total.began != never) {
      write_cell(0, standing.total, *curve.mutable_total());
      curve.set_shown_total(standing.shown_total);
    }
  }
  wire::Event head;
  head.set_wall_time(unix_seconds());
  sink.write_messages(0, head, fields);
  return fields.ByteSizeLong();
}

std::optional<Bookmark> read_bookmark(std::string_view bytes) {
  wire::Bookmark given;
  if (!given.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return std::nullopt;
  }
  Bookmark bookmark{.partial = given.partial()};
  for (const auto& log : given.logs()) {
    bookmark.workers[log.folder()] = {log.file(), log.offset()};
  }
  for (const auto& session : given.sessions()) {
    bookmark.sessions[session.id()] = {session.life(),
                                       {session.restarts().begin(), session.restarts().end()}};
  }
  for (const auto& curve : given.curves()) {
    auto series = read_declaration(curve.series());
    auto total = curve.has_total() ? read_cell(curve.total()) : no_cell();
    if (!series || !total || !std::isfinite(curve.life() + curve.declared())) {
      return std::nullopt;
    }
    const bool by_clock = series->options.by_clock();
    bookmark.curves.push_back(
        {*std::move(series), curve.life(), curve.highest(), curve.highest_step(),
         curve.has_open() ? Opening{curve.open(), curve.open_step()} : Opening(),
         by_clock ? curve.shown_step() : lowest_step, *std::move(total), curve.shown_total(),
         curve.declared()});
  }
  return bookmark;
}

BookmarksBackwards::BookmarksBackwards(Log& log, const Cursor* until)
    : log_(log), files_(log.files().size()) {
  if (until != nullptr) {
    const auto after = std::ranges::upper_bound(log.files(), until->file, {}, &Log::File::name);
    files_ = static_cast<std::size_t>(after - log.files().begin());
    end_ = files_ != 0 && after[-1].name == until->file ? until->offset : end_;
  }
}

void BookmarksBackwards::search_further() {
  const Log::File& file = log_.files()[files_ - 1];
  auto segment =
      file.thinned || file.session->is_old() ? std::nullopt : log_.index().open(file.name);
  std::uint64_t begin = 0;
  if (segment && segment->head.form != Form::preview) {
    if (!segment->scanner.source().compressed()) {
      end_ = std::min(end_, segment->scanner.source().info().size);
      begin = end_ - std::min(end_, stride_);
      stride_ *= begin != 0 ? 2 : 1;
      segment->scanner.select(begin);  // It finds the next record by its checksums.
    }
    const NoticeHandler quietly = ignore_notice;
    for (EventParser parser; next_event(*segment, parser, quietly) && parser.event.offset < end_;) {
      if (const auto bytes = parser.workers.bookmark) {
        found_.emplace_back(
            *bytes, Bookmark{{file.name, segment->scanner.offset()}, parser.event.wall_time});
      }
      take_plain_scalars(*segment, [](const PlainScalars&) {});
    }
  }
  files_ -= begin == 0 ? 1 : 0;
  end_ = begin != 0 ? begin : std::numeric_limits<std::uint64_t>::max();
}

std::optional<Bookmark> BookmarksBackwards::next() {
  while (!found_.empty() || files_ != 0) {
    if (found_.empty()) {
      search_further();
      continue;
    }
    const auto [bytes, place] = std::move(found_.back());
    found_.pop_back();
    if (auto bookmark = read_bookmark(bytes)) {
      bookmark->own = place.own;
      bookmark->time = place.time;
      return bookmark;
    }
  }
  return std::nullopt;
}

std::optional<std::string> first_file_needed(FileSystem& files, const std::filesystem::path& run,
                                             const std::filesystem::path& directory) {
  Sessions sessions;
  Log log(files, run);
  log.refresh();
  log.enroll(sessions, true);
  BookmarksBackwards bookmarks(log, nullptr);
  std::optional<Bookmark> bookmark = bookmarks.next();
  if (!bookmark) {
    return std::nullopt;
  }
  TagMap<Opening> open;
  for (const Standing& curve : bookmark->curves) {
    open.emplace(curve.series.tag, curve.open);
  }
  const auto suffices = [&open](const Standing& curve) {
    return curve.precedes(entry_of(open, curve.series.tag));
  };
  while (bookmark && !std::ranges::all_of(bookmark->curves, suffices)) {
    bookmark = bookmarks.next();
  }
  if (!bookmark) {
    return "";
  }
  return run == directory ? bookmark->own.file
                          : bookmark->cursor_of(directory.lexically_relative(run)).file;
}

}  // namespace ringscribe::detail
