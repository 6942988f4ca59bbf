#include "job/entries.hpp"

#include <cmath>

#include "base/utf8.hpp"
#include "curve/value_log.hpp"
#include "format/events.hpp"
#include "format/wire_fields.hpp"
#include "workers.pb.h"

namespace ringscribe::detail {
namespace {

/// What a writer says of itself is no part of a job's curves.
bool is_note(std::string_view tag) { return tag.starts_with("ringscribe/"); }

Caption caption_in(const EventValue& value) {
  wire::Value parsed;
  parsed.ParseFromArray(value.bytes.data(), static_cast<int>(value.bytes.size()));
  return {repair_utf8(parsed.metadata().display_name()),
          repair_utf8(parsed.metadata().description())};
}

}  // namespace

bool is_folded(const EventParser& parsed, bool old) {
  const auto& fields = parsed.workers;
  const auto& values = parsed.values;
  // Format 1 marked no windows, which are known by their tags.
  return fields.folded || fields.derived || fields.staged || fields.pooled || fields.curve ||
         (old && values.size() >= 4 && values[1].tag.starts_with(values[0].tag) &&
          values[1].tag.ends_with("/min") && values[3].tag.ends_with("/count"));
}

void write_restart(EventSink& sink, const Restart& restart, bool copied) {
  wire::WorkerFields fields;
  fields.set_derived(copied);
  wire::Moment& out = *fields.mutable_moment();
  out.set_at_start(restart.at_start);
  if (const auto& moment = restart.moment) {
    out.set_time(moment->time);
    out.set_step(moment->step);
    out.set_highest(moment->highest);
    out.set_began(moment->began);
    out.set_reached(moment->reached);
  }
  for (const std::string& event : restart_events(restart.time, restart.step)) {
    sink.write_bytes(event + fields.SerializeAsString());
  }
}

Entries::Tag& Entries::tag_of(std::string_view name) {
  if (const auto found = tags_.find(name); found != tags_.end()) [[likely]] {
    return found->second;
  }
  const std::string tag(name);
  return entry_of(tags_, name, Tag{tags_.size(), {tag}, {tag, Kind::tensor}});
}

void Entries::begin(bool of_run) {
  of_run_ = of_run;
  session_ = nullptr;
  foreign_end_ = 0;
}

void Entries::place_foreign(Session& session, const Event& event) {
  if (!std::exchange(session.overlap_known, true)) {
    // TensorFlow cuts the time of a file's first event to a whole second.
    const double opened = session.place.opened;
    if (opened + (opened == std::floor(opened) ? 1 : 0) < foreign_end_) {
      session.author.life = foreign_life_;
    }
  }
  foreign_life_ = session.author.life;
  foreign_end_ = std::max(foreign_end_, event.wall_time);
}

void Entries::take(const Log::File& file, const EventParser& parsed, Listener& listener) {
  const Event& event = parsed.event;
  Session& session = *file.session;
  if (std::exchange(session_, &session) != &session) {
    has_values_ = false;
  }
  if (!std::isfinite(event.wall_time) && !session.is_old()) {
    return;
  }
  if (session.unmarked) {
    place_foreign(session, event);
  }
  const auto& fields = parsed.workers;
  if (!parsed.values.empty() || !parsed.erased.empty()) [[likely]] {
    take_summary(file, parsed, listener);
  } else if (event.restart) {
    take_restart(session, parsed, listener);
  } else if (fields.values && !take_values(session, *fields.values, listener)) {
    on_notice({.file = event.file,
               .offset = event.offset,
               .skipped_bytes = fields.values->size(),
               .message = quote_path(event.file) + " at offset " + std::to_string(event.offset) +
                          ": an event's values make no sense"});
  } else if (fields.raw && old_.raw) {
    take_raw(session, parsed, listener);
  } else if (fields.contribution && old_.contributions) {
    take_contribution(session, *fields.contribution, listener);
  }
}

void Entries::take_restart(const Session& session, const EventParser& parsed, Listener& listener) {
  Restart restart{&session, parsed.event.wall_time, parsed.event.step, !has_values_};
  const bool is_second = last_restart_.session == &session && last_restart_.step == restart.step &&
                         last_restart_.time == restart.time;
  last_restart_ = is_second ? Restart() : restart;
  // Format 2 repeated a restart in the files of its job's curves.
  if (is_second || parsed.workers.derived ||
      (session.place.role == Place::Role::combined && (old_.contributions || !session.is_old()))) {
    return;
  }
  if (wire::Moment given;
      parsed.workers.moment && given.ParseFromString(std::string(*parsed.workers.moment))) {
    restart.at_start = given.at_start();
    if (given.time() != 0) {
      restart.moment = {given.time(), given.step(), given.highest(), given.began(),
                        given.reached()};
    }
  }
  listener.on_restart(restart);
}

bool Entries::take_values(const Session& session, std::string_view bytes, Listener& listener) {
  bool malformed = false;
  if (!read_values(bytes, series_, batch_)) {
    return false;
  }
  WireFields first(series_, malformed);
  Tag& tag = tag_of(first.next() && first.key == wire_key(1) ? first.bytes : "");
  if (tag.serialized != series_ || series_.empty()) {
    wire::Declaration given;
    auto declared = given.ParseFromString(series_) ? read_declaration(given) : std::nullopt;
    if (!declared || declared->tag != tag.bare.tag || declared->is_media()) {
      return false;
    }
    tag.declared = *std::move(declared);
    tag.serialized = series_;
  }
  // Only a window's values may come one by one in place of cells.
  const TagOptions& options = tag.declared.options;
  if (batch_.cells.empty() ? tag.declared.in_cells() && !batch_.values.empty() &&
                                 (!options.only_windowed() || options.tallied)
                           : !tag.declared.in_cells()) {
    return false;
  }
  has_values_ = true;
  listener.on_values(session, tag.number, tag.declared, batch_, false);
  return true;
}

void Entries::take_plain(const Session& session, const EventParser& parsed, const EventValue& value,
                         Listener& listener) {
  const Event& event = parsed.event;
  Tag& tag = tag_of(value.tag);
  const double number = value.number.value_or(0);
  const bool is_scalar = value.kind == Kind::scalar && value.number && !is_note(value.tag);
  const bool is_value = is_scalar && (!session.is_old() || old_.plain || old_.contributions);
  // A preview's points are final, but still tell which steps their worker has had.
  if (is_value && ((of_run_ && !old_.raw) || !event.from_preview)) {
    if (constexpr std::size_t around_tag = 8;
        value.bytes.size() > value.tag.size() + around_tag && tag.bare.caption.empty()) {
      tag.bare.caption = caption_in(value);
    }
    tag.bare.keeps_last = event.replaces;
    batch_.values.assign(1, {event.step, event.wall_time, number, parsed.workers.weight});
    batch_.cells.clear();
    batch_.worker = 0;
    batch_.number = 0;
    batch_.open_from = lowest_step;
    batch_.ends = batch_.unordered = false;
    listener.on_values(session, tag.number, tag.bare, batch_, of_run_);
  }
  if (of_run_) {
    listener.on_shown(
        session, tag,
        {is_value && !event.from_preview ? Shown::Source::value : Shown::Source::final,
         std::nullopt,
         event.step,
         event.wall_time,
         number,
         1,
         {&value, 1}});
  }
}

void Entries::take_summary(const Log::File& file, const EventParser& parsed, Listener& listener) {
  const Session& session = *file.session;
  const Event& event = parsed.event;
  const auto& fields = parsed.workers;
  if (!is_folded(parsed, session.is_old())) [[likely]] {
    for (const EventValue& value : parsed.values) {
      if (facts_of(value.kind).makes_curve && (value.kind != Kind::text || !provenance_in(value))) {
        has_values_ = true;
        take_plain(session, parsed, value, listener);
      }
    }
    return;
  }
  has_values_ = true;
  if (!of_run_ || (parsed.values.empty() && !fields.curve)) {
    return;
  }
  const Tag& tag = tag_of(fields.curve ? *fields.curve : parsed.values.front().tag);
  if (fields.total) {
    listener.on_total(tag, *fields.total);
    return;
  }
  using Source = Shown::Source;
  const bool has_values = session.is_old() ? old_.contributions && (fields.folded || fields.derived)
                                           : !is_note(tag.bare.tag);
  Shown point{has_values && !event.from_preview ? Source::folded : Source::final,
              session.is_old() ? std::nullopt : std::optional(fields.position.value_or(event.step)),
              event.step,
              event.wall_time,
              fields.curve ? 0 : parsed.values.front().number.value_or(0),
              fields.folded.value_or(1),
              parsed.values};
  point.source = parsed.values.empty() ? Source::erasure : point.source;
  listener.on_shown(session, tag, point);
}

}  // namespace ringscribe::detail
