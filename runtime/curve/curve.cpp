// What a curve takes in. curve_showing.cpp has what it gives out.
#include "curve/curve.hpp"

#include <algorithm>
#include <utility>

namespace ringscribe::detail {

void make_cells(const Declaration& series, Batch& batch) {
  if (!series.in_cells() || !batch.cells.empty()) {
    return;
  }
  for (Value& value : batch.values) {
    batch.cells.emplace_back().add(value.position, value.number, value.time,
                                   series.options.window.percentiles);
    value.position = series.options.position_of(value.position, value.time);
  }
}

Curve::Curve(CurveContext& context, Refolded start)
    : context_(context),
      state_(std::move(start)),
      progress_{state_.standing.shown_step},
      all_shown_(state_.members.size() == 0 && state_.shown.empty()) {}

void Curve::replace(Refolded repaired, double now) {
  state_ = std::move(repaired);
  writer_.reset();
  progress_ = {state_.standing.shown_step};
  damage_ = {};
  all_shown_ = false;
  for (auto& [key, member] : state_.members) {
    member.heard = now;
    if (!member.ended && member.begun && context_.in_company && pins_.empty()) {
      pin(lowest_step, now);
    }
    if (member.author.life >= state_.standing.life) {
      of_job_ = of_job_ || only_session_.value_or(key.first) != key.first;
      only_session_ = key.first;
    }
  }
}

Fit Curve::declare(const Declaration& given, const Author& author) {
  Standing& standing = state_.standing;
  const auto traits = [this] { return std::pair(series().pooled, series().caption.empty()); };
  const auto before = traits();
  const Fit fit = standing.declare(given, author);
  if (fit == Fit::replaces || fit == Fit::declares) {
    const bool had_values = state_.floor || state_.members.first();
    replace(Refolded({.series = series(), .life = standing.life, .declared = standing.declared},
                     context_.shelf),
            0);
    damage_.position = had_values && fit == Fit::declares ? lowest_step : highest_step;
  } else if (before != traits()) {
    writer_.reset();
  }
  return fit;
}

void Curve::begin_life(const Author& author, const Batch& batch) {
  const TagOptions& options = series().options;
  const std::int64_t step = batch.cells.empty() ? batch.values[0].position : batch.cells[0].step;
  state_.standing.life = author.life;
  only_session_.reset();
  of_job_ = false;
  if (options.by_clock()) {
    if (!options.tallied && step <= state_.standing.highest_of_steps) {
      damage_.add({.step = step});
    }
  } else if (!options.windowed() && state_.floor >= step) {
    // It abandons all from there on, so nothing need be read again.
    state_.floor = floor_below(step);
    state_.shown.add(step, step, 0, 0);
  }
}

Members::Change Curve::add(const Author& author, Batch& batch, double now) {
  Standing& standing = state_.standing;
  if (lingers(author)) {
    return {};  // A writer that lingers has no say in what a later life records.
  }
  make_cells(series(), batch);
  const bool begins_life = author.line == 0 && author.life > standing.life && !batch.values.empty();
  if (begins_life) {
    begin_life(author, batch);
  }
  Member& member = state_.members.of(author, batch.worker);
  const bool is_new = !member.begun;
  member.number = author.number >= 0 ? author.number : batch.number;
  member.open_from = batch.open_from;
  member.ended = batch.ends;
  all_shown_ = false;
  if (batch.values.empty()) {
    return {};
  }
  of_job_ = of_job_ || only_session_.value_or(author.session) != author.session;
  only_session_ = author.session;
  longest_gap_ = is_new ? longest_gap_ : std::max(longest_gap_, now - member.heard);
  member.heard = now;
  for (const Cell& cell : batch.cells) {
    standing.highest_of_steps = std::max(standing.highest_of_steps, cell.last_step);
    if (series().options.tallied) {
      standing.add_to_total(cell, begins_life && &cell == batch.cells.data());
    }
  }

  const Members::Change change = state_.members.add(series(), member, batch, state_.floor);
  const TagOptions& options = series().options;
  if (state_.floor >= change.from) {
    damage_.add({change.from});
  }
  // A thread that carries several tasks goes back and forth, and only time can tell how far.
  unruly_ = unruly_ || (change.went_back && !options.undeclared() && !options.by_clock());
  if (unruly_ || (is_new && (context_.in_company || !options.by_clock()))) {
    pin(change.from, now);
  }
  if (is_new && !context_.in_company && state_.members.size() == options.contributors) {
    pins_.clear();
  }
  return change;
}

void Curve::pin(std::int64_t position, double now) {
  while (!pins_.empty() && pins_.back().position >= position) {
    pins_.pop_back();
  }
  // Another process's values take a while to get here.
  constexpr double through_files = 1;
  pins_.push_back(
      {position, now + context_.merge_wait + (context_.in_company ? through_files : 0)});
}

void Curve::end(std::uint64_t session) {
  for (auto member = state_.members.first_of(session);
       member != state_.members.end() && member->first.first == session; ++member) {
    member->second.ended = true;
  }
}

std::optional<std::int64_t> Curve::first_held() const noexcept {
  return progress_.window ? progress_.window->cell.step : state_.members.first();
}

bool Curve::may_go_plain(const Author& author, std::int64_t step) const noexcept {
  if (series().is_media()) {
    return true;
  }
  const bool later = author.life > state_.standing.life;
  return !damage_.any() && (all_shown_ || !first_held()) &&
         (later || (author.life == state_.standing.life && !of_job_ && state_.floor < step &&
                    state_.members.last() < step));
}

void Curve::go_plain(EventSink& sink, const Author& author, std::int64_t step) {
  if (const auto last = state_.members.last()) {
    state_.shown.drop_through(*last, [](auto...) {});
  }
  state_.shown.give_way(sink, series().tag, step);
  replace(Refolded({.series = series(), .life = author.life}, context_.shelf), 0);
  pins_.clear();
  all_shown_ = true;
}

void Curve::end_plain(const Author& author, std::int64_t number, const Value& last, bool ended) {
  state_.standing.life = author.life;
  state_.floor = last.position;
  if (series().is_media()) {
    return;
  }
  // The last point can take more values with no repair.
  state_.floor = floor_below(last.position);
  Member& member = state_.members.of(author, 0);
  member.number = author.number >= 0 ? author.number : number;
  member.heard = steady_seconds();
  member.ended = ended;
  state_.members.add(series(), member, {{{last}}}, std::nullopt);
  state_.shown.add(last.position, last.position, last.number, 1);
  only_session_ = author.session;
}

Standing Curve::standing() const {
  Standing now = state_.standing;
  const TagOptions& options = series().options;
  now.highest = std::max(state_.floor, state_.members.last());
  now.open = damage_;
  if (const auto first = first_held(); first && !all_shown_) {
    now.open.add({*first});
  }
  if (!state_.shown.empty()) {
    now.highest = std::max(now.highest.value_or(lowest_step), state_.shown.last());
    if (!all_shown_) {
      now.open.add({state_.shown.first()});
    }
  }
  if (now.highest && options.reduced_and_windowed() && !options.by_time()) {
    // No value may begin a second point in the window.
    const std::int64_t start = std::max(now.first_needed({*now.highest}), lowest_step + 1);
    now.highest = std::min(start, highest_step - options.window.steps) + (options.window.steps - 1);
  }
  if (options.tallied) {
    now.highest_of_steps = std::max(now.highest_of_steps, step_after(now.shown_step));
    // Until the total is shown, there is something left to do.
    now.open.add({now.shown_total != digest_of(now.total) ? highest_step - 1 : highest_step});
  } else if (!series().in_cells()) {
    now.highest_of_steps = now.highest.value_or(lowest_step);
  }
  return now;
}

}  // namespace ringscribe::detail
