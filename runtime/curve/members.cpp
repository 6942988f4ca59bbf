#include "curve/members.hpp"

#include <algorithm>
#include <vector>

namespace ringscribe::detail {
namespace {

/// A worker that has gone back, and now repeats one of its own steps, has started over.
bool repeats_earlier(Member& member, std::span<const Value> rising) {
  for (const Value& value : rising) {
    if (member.earlier.empty() || value.position > member.earlier.last()) {
      break;
    }
    if (member.earlier.contains(value.position)) {
      return true;
    }
  }
  return false;
}

/// The number of values at the start whose positions do not fall.
std::size_t rising_size(std::span<const Value> values, bool& repeats) noexcept {
  std::size_t size = 1;
  for (; size < values.size() && values[size].position >= values[size - 1].position; ++size) {
    repeats |= values[size].position == values[size - 1].position;
  }
  return size;
}

/// Notes where the member goes with values whose positions do not fall.
void climb_on(Member& member, std::span<const Value> run, Members::Change& change) {
  const std::int64_t first = run.front().position;
  if (!std::exchange(member.begun, true)) {
    member.climb_first = first;
  } else if (first < member.last) {
    change.went_back = true;
    member.earlier_highest = std::max(member.earlier_highest, member.last);
    member.earlier.merge(member.climb);
    member.climb_first = first;
  } else {
    change.repeated |= first == member.last;
  }
  member.last = run.back().position;
  change.from = std::min(change.from, first);
}

void check_for_starting_over(Member& member, std::span<const Value> run,
                             std::optional<std::int64_t> floor, Members::Change& change) {
  const std::int64_t first = run.front().position;
  if (repeats_earlier(member, run)) {
    member.earlier.cut(member.climb_first);
    member.final_step = std::min(member.final_step, {step_before(member.climb_first)});
    member.earlier_highest = step_before(member.climb_first);
    change.started_over = true;
  }
  // What it repeats may also have been shown already.
  if (change.started_over || (floor && first <= *floor)) {
    change.from = std::min(change.from, member.climb_first);
  }
}

std::int64_t step_of(const Value& value, const Cell* cell) noexcept {
  return cell != nullptr ? cell->step : value.position;
}

}  // namespace

Member& Members::of(const Author& author, std::uint32_t worker) {
  return members_.try_emplace({author.session, worker}, author, *shelf_).first->second;
}

Members::Change Members::add(const Declaration& series, Member& member, const Batch& block,
                             std::optional<std::int64_t> floor) {
  Change change;
  member.unordered = member.unordered || block.unordered;
  const bool may_start_over = series.options.undeclared() && !block.unordered;
  for (std::size_t at = 0; at < block.values.size();) {
    std::span run = std::span(block.values).subspan(at);
    run = run.first(rising_size(run, change.repeated));
    const std::int64_t first = run.front().position;
    const Cell* const cell = block.cells.empty() ? nullptr : &block.cells[at];
    const std::int64_t step = step_of(run.front(), cell);
    if (std::exchange(member.spared, false) || (block.rewinds && at == 0)) {
      cut(series, member, step);
    }
    if (cell == nullptr) {
      note_lowest(member, step);
    }
    for (const Cell& one : std::span(cell, cell != nullptr ? run.size() : 0)) {
      note_lowest(member, one.count != 0 ? one.step : highest_step);
    }
    climb_on(member, run, change);
    if (may_start_over && first <= member.earlier_highest) {
      check_for_starting_over(member, run, floor, change);
    }
    const auto late = static_cast<std::size_t>(
        std::ranges::partition_point(run,
                                     [floor](const Value& one) { return one.position <= floor; }) -
        run.begin());
    change.late += late;
    member.climb.append(run.subspan(late), cell != nullptr
                                               ? std::span(cell + late, run.size() - late)
                                               : std::span<const Cell>());
    at += run.size();
  }
  member.repeats |= change.repeated;
  return change;
}

void Members::cut(const Declaration& series, Member& member, std::int64_t step, double time) {
  if (member.final_step >= step && member.author.born < time) {
    member.final_step = floor_below(step);
  }
  Track::Choice chosen;
  if (series.in_cells() || time != never) {
    // A caller may have given any time, but recorded nothing before the writer was opened.
    chosen = [&, born = member.author.born](const Value& value, const Cell* cell) {
      return step_of(value, cell) >= step && std::max(value.time, born) < time;
    };
  }
  const std::int64_t from =
      series.options.by_clock() ? lowest_step : series.options.position_of(step, 0);
  member.earlier.cut(from, chosen);
  member.climb.cut(from, chosen);
}

void Members::apply_order(const Declaration& series, std::uint64_t Author::* group,
                          double Author::* age) {
  std::vector<Member*> sorted;
  sorted.reserve(members_.size());
  for (auto& [key, member] : members_) {
    sorted.push_back(&member);
  }
  const auto rank = [&](const Member* one) {
    return std::pair(one->author.*group, -(one->author.*age));
  };
  std::ranges::sort(sorted, {}, rank);
  std::int64_t of_later = highest_step;
  std::int64_t so_far = highest_step;
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    if (i != 0 && rank(sorted[i]) != rank(sorted[i - 1])) {
      const bool same_group = sorted[i]->author.*group == sorted[i - 1]->author.*group;
      of_later = so_far = same_group ? so_far : highest_step;
    }
    if (sorted[i]->author.outlives && age == &Author::life) {
      for (const Member* const later : std::span(sorted).first(of_later != highest_step ? i : 0)) {
        if (later->author.line == 0 && later->author.life > sorted[i]->author.life) {
          cut(series, *sorted[i], later->lowest, later->author.life);
        }
      }
    } else if (of_later != highest_step) {
      cut(series, *sorted[i], of_later);
    }
    so_far = std::min(so_far, sorted[i]->lowest);
  }
}

void Members::apply_lives(const Declaration& series) {
  // A distribution's steps are ours to choose, and go on after those of earlier lives.
  if (std::exchange(lowered_, false) && members_.size() > 1 && !series.options.tallied) {
    apply_order(series, &Author::line, &Author::life);
    apply_order(series, &Author::family, &Author::born);
  }
}

void Members::drop_through(std::int64_t position) {
  for (auto& [key, member] : members_) {
    member.earlier.drop_through(position);
    member.climb.drop_through(position);
  }
}

void Members::prune() {
  std::erase_if(members_, [](const auto& one) { return one.second.ended && one.second.empty(); });
}

std::optional<std::int64_t> Members::first() const noexcept {
  std::optional<std::int64_t> lowest;
  for (const auto& [key, member] : members_) {
    for (const Track* const track : {&member.earlier, &member.climb}) {
      if (!track->empty()) {
        lowest = std::min(lowest.value_or(highest_step), track->first());
      }
    }
  }
  return lowest;
}

std::optional<std::int64_t> Members::last() const noexcept {
  std::optional<std::int64_t> highest;
  for (const auto& [key, member] : members_) {
    for (const Track* const track : {&member.earlier, &member.climb}) {
      if (!track->empty()) {
        highest = std::max(highest.value_or(lowest_step), track->last());
      }
    }
  }
  return highest;
}

}  // namespace ringscribe::detail
