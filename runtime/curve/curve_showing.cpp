#include <algorithm>
#include <utility>

#include "curve/curve.hpp"

namespace ringscribe::detail {
namespace {

/// A member is taken to have gone silent after this many seconds at least, and after this many of
/// the longest pauses that the tag has had.
constexpr double shortest_silence = 5;
constexpr double pauses_in_silence = 4;

/// Writing a point again makes TensorBoard's sampling forget the start of a curve, unless that is
/// done for fewer than one in a hundred.
constexpr std::uint64_t free_rewrites = 16;
constexpr std::uint64_t points_per_rewrite = 128;

/// A call that nobody waits for leaves the executor to others after so many rounds.
constexpr std::size_t rounds_when_due = 256;
constexpr std::size_t all_rounds = std::numeric_limits<std::size_t>::max();

/// For a window of time or a rate, which may replace the rate before at its step unless it is 0.
std::int64_t rising_step(const Cell& cell, bool is_rate, std::int64_t before) noexcept {
  const std::int64_t given = is_rate ? cell.last_step : cell.step;
  return is_rate && cell.sum != 0 && given == before ? given : std::max(given, step_after(before));
}

}  // namespace

Curve::Frontier Curve::frontier(std::int64_t last, double now) {
  const double silence =
      std::max({shortest_silence, context_.merge_wait, pauses_in_silence * longest_gap_});
  const bool in_windows = series().options.windowed() || series().options.by_clock();
  std::optional<Frontier> lowest;
  for (const auto& [key, member] : state_.members) {
    if (member.ended || !member.begun || now - member.heard > silence) {
      continue;
    }
    const Frontier own{std::max(member.last, member.open_from), !member.repeats && !in_windows};
    if (!lowest || own.position < lowest->position) {
      lowest = own;
    } else if (own.position == lowest->position) {
      lowest->complete = lowest->complete && own.complete;
    }
  }
  return lowest.value_or(Frontier{last, true});
}

void Curve::show(EventSink& sink, Urge urge, double now) {
  if (!all_shown_) {
    state_.members.apply_lives(series());
    while (!pins_.empty() &&
           (pins_.front().until <= now || urge == Urge::all || context_.shelf.half_full() ||
            (urge == Urge::flush && !context_.in_company))) {
      pins_.pop_front();
    }
    const std::int64_t last = state_.members.last().value_or(state_.floor.value_or(lowest_step));
    Frontier reached = urge == Urge::all ? Frontier{last, true} : frontier(last, now);
    const bool pinned = !pins_.empty() && pins_.front().position <= reached.position;
    reached.position = pinned ? pins_.front().position : reached.position;

    Pass pass{sink, progress_, false, false};
    if (reached.position != lowest_step) {
      fold(pass, reached.position - 1, urge == Urge::due ? rounds_when_due : all_rounds);
    }
    backlog_ = state_.members.first().value_or(highest_step) < reached.position;
    if (!pinned && !backlog_) {
      show_newest(sink, urge, reached, last);
    }
    state_.members.prune();
  }
  if (urge == Urge::all && series().options.tallied) {
    write_total(sink);
  }
}

/// The newest points keep their values, so that more can come for them with no repair.
void Curve::show_newest(EventSink& sink, Urge urge, Frontier reached, std::int64_t last) {
  const bool drafts =
      urge != Urge::due && rewrites_ < free_rewrites + (points_ / points_per_rewrite);
  const bool held = first_held().has_value();
  if (held && !reached.complete && !drafts) {
    return;
  }
  // Where workers share no steps, a point beyond the slowest lacks nothing.
  const bool beyond = drafts && urge == Urge::flush && !overlaps_ && !context_.in_company;
  Progress progress = progress_;
  Pass pass{sink, progress, true, !reached.complete || context_.may_go_on};
  const auto done = fold(pass, beyond ? last : reached.position, 1 + state_.members.size());
  write_window(pass);
  const bool all = state_.members.last() <= done;
  // Abandoned points are erased only if no new one does that, which is known last.
  if (all && urge >= Urge::flush) {
    state_.shown.give_way(sink, series().tag, std::nullopt);
  }
  all_shown_ = all && state_.shown.empty();
  state_.shown.restore_kept();
}

/// Whether a step that has one value can be written with no fold and no comparison.
bool Curve::takes_singles(const Pass& pass) const noexcept {
  return writer_ && writer_->is_bare() && !pass.keeps && !overlaps_ && !of_job_ &&
         !state_.as_rows && state_.shown.empty();
}

std::optional<std::int64_t> Curve::fold(Pass& pass, std::int64_t through, std::size_t most_rounds) {
  std::optional<std::int64_t> done;
  for (; most_rounds != 0 && done < through; --most_rounds) {
    const auto round = next_round(state_.members, done ? *done + 1 : lowest_step, through);
    if (!round) {
      break;
    }
    const auto [first, last] = *round;
    if (series().in_cells()) {
      for (const auto& [position, folded] : fold_cells(series(), state_.members, first, last)) {
        take_cell(pass, position, folded);
        done = position;
      }
    } else if (const auto singles = takes_singles(pass) ? single_values(state_.members, first, last,
                                                                        context_.singles)
                                                        : std::span<const Value>();
               !singles.empty()) {
      writer_->write_singles(pass.sink, singles);
      points_ += singles.size();
      done = singles.back().position;
    } else {
      fold_values(series(), state_.members, first, last, context_.scratch);
      for (const Folded& folded : context_.scratch) {
        if (folded.totals.count != 0) {
          take_reduced(pass, folded);
          done = folded.position;
        }
      }
    }
    if (!pass.keeps) {
      state_.members.drop_through(last);
      state_.floor = done;
    }
  }
  return done;
}

void Curve::take_reduced(Pass& pass, const Folded& folded) {
  const TagOptions& options = series().options;
  const double number = reduced(options.reduce, folded.totals);
  overlaps_ |= folded.shared;
  if (!options.windowed()) [[likely]] {
    write(pass, {folded.position, folded.position, number, folded.totals}, folded.processes);
    return;
  }
  std::optional<OpenWindow>& window = pass.progress.window;
  const std::int64_t of_window = options.window_of(folded.position, folded.totals.time);
  if (window && of_window > window->number) {
    write_window(pass);
  }
  if (!window) {
    window.emplace(OpenWindow{of_window, {}});
  }
  window->cell.add(folded.position, number, folded.totals.time, options.window.percentiles);
}

void Curve::write_window(Pass& pass) {
  if (const auto window = std::exchange(pass.progress.window, std::nullopt)) {
    const Cell& cell = window->cell;
    write(pass, {cell.step, cell.step, cell.mean(), cell, &cell}, 0);
  }
}

void Curve::take_cell(Pass& pass, std::int64_t position, const FoldedCell& folded) {
  const TagOptions& options = series().options;
  const Cell& cell = folded.cell;
  if (cell.silent) {
    return;
  }
  const bool is_rate = options.rate_interval > 0;
  FoldedPoint point{position, cell.step, 0, cell, &cell};
  if (cell.count != 0 && series().kind == Kind::scalar) {
    point.number = is_rate ? cell.sum : cell.mean();
  }
  if (options.by_clock()) {
    // Steps must rise, whatever the workers gave. A stall leaves its step to the next point.
    Progress& progress = pass.progress;
    const std::int64_t before = progress.shown_step;
    point.idle = is_rate ? cell.sum == 0 : cell.count == 0;
    const bool idle = point.idle && !options.tallied;
    point.step =
        options.tallied ? step_of_interval(cell, before) : rising_step(cell, is_rate, before);
    if (idle && progress.idle_step == point.step) {
      return;
    }
    point.replaces = point.step <= std::max(before, progress.idle_step.value_or(before));
    progress.idle_step = idle ? std::optional(point.step) : std::nullopt;
    progress.shown_step = idle ? before : point.step;
    state_.standing.shown_step = progress.shown_step;
  }
  write(pass, point, options.by_clock() ? 0 : folded.processes);
}

void Curve::write(Pass& pass, FoldedPoint point, std::uint32_t processes) {
  ShownPoints& shown = state_.shown;
  if (shown.empty() || !shown.take_if_same(point)) {
    if (!shown.empty()) [[unlikely]] {
      point.replaces = true;
      rewrites_ += static_cast<std::uint64_t>(
          std::clamp(static_cast<double>(shown.last()) - static_cast<double>(shown.first()), 1.0,
                     series().options.by_clock() ? 1.0 : double{free_rewrites}));
      shown.give_way(pass.sink, series().tag,
                     state_.as_rows ? std::nullopt : std::optional(point.step));
    }
    if (!writer_) [[unlikely]] {
      writer_ = std::make_unique<PointWriter>(series(), context_.exact_scalars);
    }
    point.draft = pass.draft;
    if (state_.as_rows) [[unlikely]] {
      write_each_value(pass.sink, series(), state_.members, point.position, point.position);
    } else {
      writer_->write(pass.sink, point);
    }
    ++points_;
    if (processes != 0) {
      context_.workers.add(pass.sink, series(), point, processes);
    }
  }
  if (pass.keeps) {
    shown.keep(point);
  }
}

void Curve::write_total(EventSink& sink) {
  Standing& standing = state_.standing;
  const Cell& total = standing.total;
  if (total.began != never &&
      std::exchange(standing.shown_total, digest_of(total)) != digest_of(total)) {
    PointWriter(series(), true, true)
        .write(sink, {.position = 0,
                      .step = 0,
                      .number = total.mean(),
                      .totals = total,
                      .cell = &total,
                      .replaces = true});
  }
}

}  // namespace ringscribe::detail
