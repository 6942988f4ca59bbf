#include "job/gather.hpp"

#include <algorithm>
#include <map>

namespace ringscribe::detail {
namespace {

/// The position of a distribution's first interval that is shown at `step` or above.
std::int64_t interval_at(Refolded& curve, std::int64_t step) {
  std::int64_t shown = curve.standing.shown_step;
  std::int64_t from = curve.floor ? step_after(*curve.floor) : lowest_step;
  while (const auto round = next_round(curve.members, from, highest_step - 1)) {
    for (const auto& [position, folded] :
         fold_cells(curve.standing.series, curve.members, round->first, round->second)) {
      shown = folded.cell.silent ? shown : step_of_interval(folded.cell, shown);
      if (!folded.cell.silent && shown >= step) {
        return position;
      }
    }
    from = round->second + 1;
  }
  return highest_step;
}

void add_to_total(Refolded& curve, double life_before) {
  std::map<double, Cell> by_life;
  for (auto& [key, member] : curve.members) {
    Cell& total = by_life.try_emplace(member.author.life, no_cell()).first->second;
    for (Track* const track : {&member.earlier, &member.climb}) {
      track->visit(lowest_step, highest_step, [&total](auto, std::span<const Cell> cells) {
        std::ranges::for_each(cells, [&total](const Cell& cell) { total.add(cell); });
      });
    }
  }
  for (const auto& [life, total] : by_life) {
    curve.standing.add_to_total(total, life > life_before);
  }
}

}  // namespace

Gather::Gather(const Survey& survey, const RefoldRequest& request, Shelf& shelf)
    : survey_(survey), request_(request), result_{.restarts = survey.restarts} {
  for (const Survey::Tag& surveyed : survey.tags) {
    const Standing& standing = surveyed.standing;
    Tag& tag = tags_.emplace_back(Tag{surveyed, Refolded(standing, shelf)});
    needs_values_ = needs_values_ || standing.open.any();
    // If no worker has gone back, the values below say nothing of those above.
    if (!surveyed.went_back && !standing.series.options.by_clock()) {
      tag.skips = floor_below(standing.first_needed(standing.open));
    }
  }
}

void Gather::on_values(const Session& session, std::size_t number, const Declaration& series,
                       Batch& batch, bool /*shown*/) {
  Tag* const tag = wanted_tag(number);
  if (tag == nullptr || survey_.leaves_out(session)) {
    return;
  }
  const Declaration& own = tag->curve.standing.series;
  if (!survey_.takes(tag->surveyed, session, series)) {
    if (session.author.life > tag->surveyed.final_until && !batch.values.empty() && !request_.raw) {
      result_.disagreeing.insert(series.tag);
    }
    return;
  }
  if (request_.raw) {
    Standing& declared = entry_of(result_.declared, series.tag, Standing{.series = series});
    if (const Fit fit = declared.declare(series, session.author); fit >= Fit::replaces) {
      result_.disagreeing.insert(series.tag);
    }
    declared.life = std::max(declared.life, session.author.life);
  }
  make_cells(own, batch);
  batch.unordered = batch.unordered || (own.options.undeclared() && !series.options.undeclared());
  Member& member = tag->curve.members.of(session.author, batch.worker);
  member.number = session.author.number >= 0 ? session.author.number : batch.number;
  member.open_from = batch.open_from;
  member.ended = batch.ends;
  const Members::Change change = tag->curve.members.add(own, member, batch, tag->skips);
  tag->curve.as_rows = tag->curve.as_rows || (session.is_old() && request_.old.plain);
  if (own.options.undeclared() && change.went_back) {
    tag->went_back_to = std::min(tag->went_back_to, change.from);
  }
  if (change.started_over) {
    tag->cut = std::min(tag->cut, change.from);
    if (session.in_run) {
      result_.started_over.insert(own.tag);
    }
  }
}

void Gather::on_shown(const Session& session, const Entries::Tag& named, const Shown& point) {
  Tag* const tag = wanted_tag(named.number);
  if (tag == nullptr || survey_.leaves_out(session) || request_.raw) {
    return;
  }
  Refolded& curve = tag->curve;
  const TagOptions& options = curve.standing.series.options;
  const bool of_other_options = session.author.life <= tag->surveyed.final_until;
  const std::int64_t position = point.position && !of_other_options
                                    ? *point.position
                                    : options.position_of(point.step, point.time);
  if (point.source == Shown::Source::erasure) {
    curve.shown.erase_from(position);
    return;
  }
  if (point.source == Shown::Source::final || of_other_options ||
      (session.is_old() && !tag->surveyed.has_values)) {
    curve.members.of(session.author, 0).final_step = point.step;
    curve.members.note_lowest(curve.members.of(session.author, 0), point.step);
    tag->highest_final = point.step;
  }
  for (const EventValue& value : point.values) {
    curve.shown.add_tag(value.tag);
  }
  // One plain event is no point of a tag that has options.
  const bool stands = point.source != Shown::Source::value || options.undeclared();
  if (position > tag->skips) {
    curve.shown.add(position, point.step, point.number, stands ? point.count : 0,
                    point.source == Shown::Source::value && session.is_old() &&
                        std::exchange(tag->shown_by, &session) == &session);
  } else {
    curve.shown.erase_from(position);
  }
}

void Gather::on_restart(const Restart& restart) {
  const auto [first, last] =
      std::ranges::equal_range(survey_.restarts, restart.time, {}, &Restart::time);
  const auto judged = std::find_if(first, last, [&restart](const Restart& one) {
    return one.session == restart.session && one.step == restart.step;
  });
  if (judged == last) {
    return;
  }
  // A writer's own values are cut here, because the order of its calls decides what follows.
  const std::uint64_t session = restart.session->author.session;
  for (Tag& tag : tags_) {
    const Declaration& series = tag.curve.standing.series;
    const std::int64_t cut = judged->verdict->cut_for(series);
    if (series.options.of_system) {
      continue;
    }
    if (restart.session->in_run) {
      tag.curve.shown.purge_from(cut);
    }
    Members& members = tag.curve.members;
    for (auto member = members.first_of(session);
         member != members.end() && member->first.first == session && !series.options.tallied;
         ++member) {
      Members::cut(series, member->second, cut);
      member->second.spared = cut != restart.step;
    }
  }
}

std::optional<double> Gather::reach_of(const Restart& restart, const Session& other) const {
  const Session& own = *restart.session;
  const Author& a = own.author;
  const Author& b = other.author;
  if (a.family == b.family && b.born < a.born) {
    return never;
  }
  if (a.outlives && a.family != b.family && own.place.sub_run != other.root().place.sub_run) {
    return std::nullopt;
  }
  if (a.line == b.line && b.life < a.life) {
    return b.outlives ? restart.time : never;
  }
  for (const Session* above = other.parent; above != nullptr; above = above->parent) {
    if (above == &own) {
      return restart.time;
    }
  }
  if (!own.leads() || &other == &own) {
    return std::nullopt;
  }
  if (a.line != b.line || a.outlives != b.outlives) {
    return a.line == 0 ? std::optional(restart.time) : std::nullopt;
  }
  // The ranks need not make a restart at one moment. It holds for one that has not made it so far.
  const auto made = survey_.steps_of_restarts.find(other.root().author.session);
  const bool paired =
      made != survey_.steps_of_restarts.end() &&
      std::cmp_greater_equal(std::ranges::count(made->second, restart.step), restart.ordinal);
  return a.life == b.life && !restart.at_start && !paired ? std::optional(restart.time)
                                                          : std::nullopt;
}

void Gather::apply_restarts(Tag& tag, const Sessions& sessions) const {
  Refolded& curve = tag.curve;
  const Declaration& series = curve.standing.series;
  std::map<const Verdict*, std::int64_t> intervals;
  for (const Restart& restart : survey_.restarts) {
    const std::int64_t cut = restart.verdict->cut_for(series);
    tag.cut = std::min(tag.cut, cut);
    if (series.options.tallied && !intervals.contains(restart.verdict.get())) {
      intervals[restart.verdict.get()] = interval_at(curve, cut);
    }
    for (auto& [key, member] : curve.members) {
      const Session& session = sessions.at(key.first);
      auto reach = reach_of(restart, session);
      // Whatever times its caller gave, a worker that opened later had recorded nothing.
      reach = reach > session.place.opened ? reach : std::nullopt;
      if (!series.options.tallied && reach) {
        Members::cut(series, member, cut, *reach);
      } else if (series.options.tallied && (reach || &session == restart.session)) {
        member.final_step = std::min(member.final_step, floor_below(cut));
        for (Track* const track : {&member.earlier, &member.climb}) {
          track->cut(intervals[restart.verdict.get()], [&](const Value& value, const Cell*) {
            return value.time < reach.value_or(restart.time);
          });
        }
      }
    }
  }
}

void Gather::set_floor(Tag& tag, const Standing& before) {
  Refolded& curve = tag.curve;
  Standing& standing = curve.standing;
  const TagOptions& options = standing.series.options;
  std::optional<std::int64_t> final_step;
  for (const auto& [key, member] : curve.members) {
    final_step = std::max(final_step, member.final_step);
    if (member.author.line == 0 && member.author.life > before.life && !options.tallied) {
      tag.cut = std::min(tag.cut, member.lowest);
    }
  }
  // The bookmark comes after values that are abandoned only if they are gone. Their points must go.
  const bool forced = before.highest && tag.cut <= before.highest_of_steps &&
                      !before.precedes(tag.surveyed.standing.open);
  if (options.by_clock()) {
    if (final_step) {
      standing.shown_step = std::max(standing.shown_step, *final_step);
    }
    if (forced || (tag.cut <= tag.highest_final && curve.shown.empty())) {
      standing.shown_step = std::min(standing.shown_step, step_before(tag.cut));
      curve.shown.add(step_after(curve.floor.value_or(lowest_step)), tag.cut, 0, 0);
    }
    return;
  }
  if (forced) {
    curve.floor = std::min(curve.floor, floor_below(options.position_of(tag.cut, 0)));
    curve.shown.add(options.position_of(tag.cut, 0), tag.cut, 0, 0);
  }
  if (final_step) {
    curve.floor = std::max(curve.floor, {options.position_of(*final_step, 0)});
  }
}

void Gather::finish_tag(Tag& tag, const Sessions& sessions, double time) {
  Refolded& curve = tag.curve;
  Standing& standing = curve.standing;
  const Declaration& series = standing.series;
  const Opening open = std::exchange(standing.open, {});
  const Standing before =
      in_terms_of(tag.surveyed.before.value_or(Standing{.series = series}), time, series);
  if (!open.any()) {
    curve.floor = standing.highest;
    return;
  }
  curve.floor = before.highest;
  if (open.step == highest_step && !series.options.tallied) {
    curve.floor =
        std::max(curve.floor, std::min(floor_below(standing.first_needed(open)), standing.highest));
  }
  standing.shown_step = before.shown_step;
  standing.total = before.total;
  const auto drop_final_points = [&] {
    curve.shown.drop_through(
        curve.floor.value_or(lowest_step), [&](std::int64_t step, double count) {
          standing.shown_step = count != 0 || series.options.tallied ? step : standing.shown_step;
        });
  };
  if (series.options.by_clock() && curve.floor) {
    drop_final_points();
  }
  apply_restarts(tag, sessions);
  curve.members.apply_lives(series);
  if (series.options.tallied) {
    add_to_total(curve, before.life);
  }
  const auto first = curve.members.first();
  set_floor(tag, before);
  if (curve.floor) {
    if (std::max(first, {open.position}) <= curve.floor && first <= curve.floor && first &&
        !before.precedes(open)) {
      result_.lacking.insert(series.tag);
    }
    drop_final_points();
    curve.members.drop_through(*curve.floor);
  }
}

bool Gather::went_deeper(TagMap<Opening>& wanted) const {
  bool any = false;
  for (const Tag& tag : tags_) {
    const auto& before = tag.surveyed.before;
    if (tag.went_back_to != highest_step && before && before->highest >= tag.went_back_to) {
      entry_of(wanted, before->series.tag).add({tag.went_back_to});
      any = true;
    }
  }
  return any;
}

Refolding Gather::finish(const Sessions& sessions, double time) {
  for (Tag& tag : tags_) {
    const bool asked = tag.surveyed.standing.open.any();
    if (tag.surveyed.known && (asked || (request_.only.empty() && !request_.raw))) {
      finish_tag(tag, sessions, time);
      result_.curves.push_back(std::move(tag.curve));
    }
  }
  return std::move(result_);
}

}  // namespace ringscribe::detail
