#include "combine/source.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/utf8.hpp"
#include "encode/file_names.hpp"
#include "os/process.hpp"
#include "workers.pb.h"

namespace ringscribe::detail {

Source::Source(FileSystem& files, std::filesystem::path directory, std::string name)
    : files_(files), directory_(std::move(directory)), name_(std::move(name)) {
  start_over();
}

void Source::start_over() {
  events_ = std::make_unique<RunEvents>(files_, FoundRun{name_, directory_}, true);
  contributes_ = false;
}

bool Source::read(std::size_t most, Listener& listener) {
  const NoticeHandler on_notice = [&listener](const ReadNotice& notice) {
    listener.on_notice(notice);
  };
  for (std::size_t count = 0; count < most; ++count, ++events_read_) {
    if (!events_->next(on_notice)) {
      return false;
    }
    const EventParser& parsed = events_->parser();
    if (parsed.writer) {
      begin_file(parsed);
    } else if (std::isfinite(parsed.event.wall_time)) {
      take(parsed, listener);
    }
  }
  return true;
}

void Source::begin_file(const EventParser& parsed) {
  const FileOrigin origin =
      origin_of(std::filesystem::path(parsed.event.file).filename().native(), true, host_name());
  // The run's own writer need not know that it has workers. Its files then have no mark.
  const auto mark = parsed.workers.mark;
  const Place place =
      mark ? place_in(*mark)
           : Place{.process = static_cast<std::uint64_t>(origin.pid), .stable = true};
  contributes_ = !parsed.event.from_preview &&
                 (is_run() ? place.role != Place::Role::combined : mark.has_value());
  if (!contributes_) {
    return;
  }
  Session session{place, parsed.event.wall_time, parsed.event.wall_time, origin.this_host};
  session.marked = mark.has_value();
  session.attempt = attempt_of_new_sessions;
  if (!mark) {
    session.place.opened = parsed.event.wall_time;
  }
  const auto known =
      std::ranges::find_if(sessions.rbegin(), sessions.rend(), [&](const Session& one) {
        return one.place.process == place.process && (!mark || one.place.opened == place.opened);
      });
  if (known != sessions.rend()) {
    session_ = static_cast<std::size_t>(sessions.rend() - known) - 1;
  } else {
    session_ = sessions.size();
    sessions.push_back(session);
  }
}

void Source::take(const EventParser& parsed, Listener& listener) {
  const Event& event = parsed.event;
  if (is_run() && (event.restart || !event.values.empty())) {
    listener.on_shown(parsed);
  }
  if (!contributes_) {
    return;
  }
  Session& session = sessions[session_];
  session.end = std::max(session.end, event.wall_time);
  if (parsed.workers.closed) {
    session.closed = true;
    return;
  }
  session.last_active = std::max(session.last_active, event.wall_time);
  if (event.restart) {
    listener.on_restart(event);
  } else if (const auto contribution = parsed.workers.contribution) {
    take_contribution(*contribution, listener);
  } else if (!parsed.workers.derived && parsed.workers.combined == 0) {
    for (const EventValue& value : event.values) {
      // A writer's notes of its own losses are not the job's.
      if (value.kind == Kind::scalar && value.number && !value.tag.starts_with("ringscribe/")) {
        session.has_values = true;
        listener.on_value({.tag = value.tag,
                           .number = *value.number,
                           .bytes = value.bytes,
                           .step = event.step,
                           .wall_time = event.wall_time,
                           .open_from = event.step});
      }
    }
  }
}

void Source::take_contribution(std::string_view bytes, Listener& listener) {
  wire::Contribution contribution;
  const auto sound = [](const wire::Part& part) {
    return std::isfinite(part.wall_time()) && part.cells_size() == part.cell_counts_size() &&
           std::ranges::all_of(part.cell_counts(),
                               [](double count) { return count >= 0 && count < 0x1p63; });
  };
  const auto series = contribution.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))
                          ? read_declaration(contribution.series())
                          : std::nullopt;
  // Only a window of time or a distribution can be idle, and a pool can have weight 0.
  const bool may_be_empty = series && (series->options.by_time() || series->options.pooled ||
                                       series->options.tallied != Tallied::no);
  if (!series || !std::ranges::all_of(contribution.parts(), [&](const wire::Part& part) {
        return sound(part) && (part.count() != 0 || may_be_empty);
      })) {
    const Event& event = events_->parser().event;
    listener.on_notice({.file = event.file,
                        .offset = event.offset,
                        .skipped_bytes = bytes.size(),
                        .message = quote_path(event.file) + " at offset " +
                                   std::to_string(event.offset) +
                                   ": a contribution makes no sense"});
    return;
  }
  listener.on_declaration(*series);
  bool rewinds = contribution.rewinds();
  for (const wire::Part& part : contribution.parts()) {
    sessions[session_].has_values = true;
    listener.on_value({.tag = series->tag,
                       .series = &*series,
                       .part = &part,
                       .step = part.step(),
                       .wall_time = part.wall_time(),
                       .open_from = contribution.open_from(),
                       .rewinds = std::exchange(rewinds, false)});
  }
}

}  // namespace ringscribe::detail
