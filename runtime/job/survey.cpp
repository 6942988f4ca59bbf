#include "job/survey.hpp"

#include <algorithm>
#include <stdexcept>

#include "base/utf8.hpp"

namespace ringscribe::detail {

void read_logs(JobLogs& logs, const Bookmark& from, bool extends, bool own_end, Entries& entries,
               Entries::Listener& listener) {
  const auto read = [&](JobLogs::Source& source, Cursor cursor, bool of_run) {
    const bool to_end = extends && !(of_run && own_end);
    entries.begin(of_run);
    source.log.read(cursor, to_end ? nullptr : &source.cursor, ~std::uint64_t{0},
                    [&](const Log::File& file, const EventParser& parsed) {
                      entries.take(file, parsed, listener);
                    });
    if (of_run && !to_end && source.cursor.offset != 0 && cursor < source.cursor &&
        source.log.is_ours()) {
      throw std::runtime_error(quote_path(source.cursor.file) + " has less than was written to it");
    }
    source.cursor = to_end ? cursor : source.cursor;
  };
  for (auto& [name, source] : logs.workers()) {
    read(source, from.cursor_of(name), false);
  }
  read(logs.own(), from.own, true);
}

Standing in_terms_of(Standing before, double time, const Declaration& series) {
  if (before.series.options.window != series.options.window ||
      before.series.options.by_clock() != series.options.by_clock() ||
      before.series.options.only_windowed() != series.options.only_windowed()) {
    if (before.highest) {
      before.highest = series.options.position_of(before.highest_of_steps, time);
    }
    before.shown_step = before.highest_of_steps;
    before.total = no_cell();
  }
  before.series = series;
  return before;
}

bool suffices(const Bookmark& bookmark, const Survey& survey, Entries& entries) {
  return std::ranges::all_of(bookmark.curves, [&](const Standing& curve) {
    const std::size_t number = entries.tag_of(curve.series.tag).number;
    if (number >= survey.tags.size() || !survey.tags[number].standing.open.any()) {
      return true;
    }
    const Standing& now = survey.tags[number].standing;
    return in_terms_of(curve, bookmark.time, now.series).precedes(now.open);
  });
}

Survey::Survey(const Bookmark& from, Entries& entries, bool raw, double until)
    : raw_(raw), until_(until), time_(from.time) {
  for (const Standing& curve : from.curves) {
    Tag& tag = tag_at(entries.tag_of(curve.series.tag).number);
    tag.before = tag.standing = curve;
    tag.known = true;
    tag.trace.add(curve.highest_of_steps, from.time);
  }
  for (const auto& [id, writer] : from.sessions) {
    if (!writer.restarts.empty()) {
      steps_of_restarts[id] = writer.restarts;
    }
  }
}

Survey::Tag& Survey::tag_at(std::size_t number) {
  if (number >= tags.size()) [[unlikely]] {
    tags.resize(number + 1);
  }
  return tags[number];
}

bool Survey::takes(const Tag& tag, const Session& session, const Declaration& series) const {
  if (raw_) {
    return !series.in_cells();
  }
  const bool bare = series.kind == Kind::scalar && series.options.undeclared();
  const Declaration& own = tag.standing.series;
  if (session.author.line == 0 && session.author.life <= tag.final_until) {
    return false;
  }
  if (bare && own.kind == Kind::scalar && own.options.undeclared()) [[likely]] {
    return true;
  }
  Declaration copy = own;
  return reconcile(copy, 0, series, 0) == Fit::fits;
}

bool Survey::declare(Tag& tag, const Session& session, const Declaration& series) const {
  Standing& standing = tag.standing;
  const double life = session.author.line == 0 ? session.author.life : standing.life;
  // A series that was only declared may yet be taken by a rate meter.
  const bool is_metered = series.options.rate_interval > 0 && !tag.has_values && !standing.highest;
  if (!std::exchange(tag.known, true) || is_metered) {
    standing.series = raw_ ? Declaration{series.tag} : series;
    standing.life = life;
  }
  if (raw_) {
    return !series.in_cells() && !series.is_media();
  }
  switch (standing.declare(series, session.author)) {
    case Fit::differs:
      tag.final_until = life < standing.life ? std::max(tag.final_until, life) : tag.final_until;
      return false;
    case Fit::replaces:
      tag.final_until = standing.life;
      standing = {.series = series,
                  .life = life,
                  .highest_of_steps = standing.highest_of_steps,
                  .declared = standing.declared};
      break;
    case Fit::declares:
      standing.open.add({standing.highest ? lowest_step : highest_step});
      standing.highest.reset();
      break;
    case Fit::fits:
      break;
  }
  return true;
}

void Survey::trace(Tag& tag, const Session& session, std::int64_t step, double time) const {
  if (const Session* const before = std::exchange(tag.session, &session);
      before != &session && (before == nullptr || before->author.life < session.author.life)) {
    tag.trace.cut(before != nullptr || session.author.life > time_ ? step : highest_step);
  }
  tag.trace.add(step, time);
}

void Survey::take_plain(Tag& tag, const Session& session, const Declaration& series,
                        std::int64_t step, bool in_later_life) {
  Standing& standing = tag.standing;
  // Viewers get it right by themselves if it rises, or begins a life that has no other workers.
  const bool repeats_alone = tag.session == &session && standing.highest == step &&
                             (series.keeps_last || session.is_old()) && !tag.has_logged;
  if (standing.highest >= step && !repeats_alone && (!in_later_life || tag.has_logged)) {
    standing.open.add({step});
    tag.went_back = true;
  }
  standing.highest =
      in_later_life && !tag.has_logged ? step : std::max(step, standing.highest.value_or(step));
  standing.highest_of_steps = std::max(standing.highest_of_steps, step);
}

void Survey::on_values(const Session& session, std::size_t number, const Declaration& series,
                       Batch& batch, bool shown) {
  Tag& tag = tag_at(number);
  if (leaves_out(session) || !declare(tag, session, series) || batch.values.empty()) {
    return;
  }
  Standing& standing = tag.standing;
  const TagOptions& options = standing.series.options;
  const bool later = session.author.line == 0 && session.author.life > standing.life;
  standing.life = later ? session.author.life : standing.life;
  tag.has_values = true;
  if (shown && options.undeclared() && !raw_) [[likely]] {
    take_plain(tag, session, series, batch.values.front().position, later);
    return;
  }
  tag.has_logged = tag.has_logged || !shown;
  tag.went_back = true;
  for (std::size_t i = 0; i < batch.values.size(); ++i) {
    const Value& value = batch.values[i];
    const Cell* const cell = batch.cells.empty() ? nullptr : &batch.cells[i];
    const std::int64_t position =
        cell != nullptr ? value.position : options.position_of(value.position, value.time);
    const std::int64_t step = cell != nullptr ? cell->last_step : value.position;
    standing.open.add({position});
    standing.highest = std::max(position, standing.highest.value_or(position));
    standing.highest_of_steps = std::max(standing.highest_of_steps, step);
    // A later life abandons by step, which says nothing of a position that is a time.
    if (options.by_clock() && !options.tallied &&
        (!tag.before || standing.life > tag.before->life)) {
      standing.open.add({.step = cell != nullptr ? cell->step : step});
    }
    if (session.in_run && !shown) {
      judge_until(value.time, session.author.life);
      trace(tag, session, step, value.time);
    }
  }
}

void Survey::on_shown(const Session& session, const Entries::Tag& named, const Shown& point) {
  Tag& tag = tag_at(named.number);
  if (leaves_out(session) || point.source == Shown::Source::erasure) {
    return;
  }
  Standing& standing = tag.standing;
  if (point.source == Shown::Source::final && (!tag.known || !tag.has_values)) {
    const bool is_scalar = point.values.front().kind == Kind::scalar;
    if (!tag.known || standing.series.is_media() == is_scalar) {
      declare(tag, session, is_scalar ? named.bare : named.media);
    }
    standing.life = std::max(standing.life, session.author.life);
  }
  if (point.source != Shown::Source::value) {
    const std::int64_t position =
        point.position.value_or(standing.series.options.position_of(point.step, point.time));
    standing.highest = point.source == Shown::Source::final && !tag.has_values
                           ? position
                           : std::max(position, standing.highest.value_or(position));
    standing.highest_of_steps = std::max(standing.highest_of_steps, point.step);
  }
  judge_until(point.time, session.author.life);
  trace(tag, session, point.step, point.time);
}

void Survey::on_total(const Entries::Tag& tag, std::uint64_t digest) {
  tag_at(tag.number).standing.shown_total = digest;
}

void Survey::on_restart(const Restart& restart) {
  if (leaves_out(*restart.session)) {
    return;
  }
  std::vector<std::int64_t>& steps = steps_of_restarts[restart.session->author.session];
  steps.push_back(restart.step);
  Restart counted = restart;
  counted.ordinal = static_cast<std::size_t>(std::ranges::count(steps, restart.step));
  if (restart.session->in_run) {
    judge_until(restart.time, restart.session->author.life);
    judge(counted);
  } else {
    unjudged_.insert(
        std::ranges::upper_bound(unjudged_, restart.time, std::greater(), &Restart::time),
        std::move(counted));
  }
}

void Survey::judge_until(double time, double life) {
  while (!unjudged_.empty() && unjudged_.back().time < time &&
         unjudged_.back().session->author.life <= life) {
    judge(unjudged_.back());
    unjudged_.pop_back();
  }
}

void Survey::judge(Restart& restart) {
  const Session& session = *restart.session;
  auto& verdict = verdicts_[{
      session.place.has_rank() && !restart.at_start ? -session.author.life : session.author.life,
      restart.step, restart.ordinal}];
  if (!verdict) {
    std::vector<std::pair<std::string_view, Trace*>> traces;
    for (Tag& tag : tags) {
      const Declaration& series = tag.standing.series;
      if (tag.known && !tag.trace.points().empty() && !series.options.tallied &&
          !series.options.of_system) {
        traces.emplace_back(series.tag, &tag.trace);
      }
    }
    verdict = std::make_shared<Verdict>(judge_restart(restart.step, restart.moment, traces));
  }
  restart.verdict = verdict;
  restarts.push_back(restart);
}

void Survey::finish(bool newest, double folded_until) {
  judge_until(never, never);
  std::ranges::sort(restarts, {},
                    [](const Restart& one) { return std::pair(one.time, one.ordinal); });
  std::set<const Verdict*> new_verdicts;
  for (const Restart& restart : restarts) {
    if (newest || restart.time >= folded_until) {
      new_verdicts.insert(restart.verdict.get());
    }
  }
  for (Tag& tag : tags) {
    const Standing& standing = tag.standing;
    tag.needed = newest ? standing.open : Opening();
    for (const Verdict* const verdict : new_verdicts) {
      const std::int64_t cut = verdict->cut_for(standing.series);
      // The steps of intervals that were never shown are not known yet.
      if (standing.highest_of_steps >= cut || (standing.series.options.tallied && tag.has_values)) {
        tag.needed.add(opening_at(standing.series.options, cut));
      }
    }
  }
}

}  // namespace ringscribe::detail
