#include "curve/fold.hpp"

#include <algorithm>
#include <optional>

#include "format/scalar_event.hpp"

namespace ringscribe::detail {
namespace {

/// Calls `take(values, cells)` for the member's values, the earlier ones first.
template <class Take>
void visit_member(Member& member, std::int64_t from, std::int64_t through, Take take) {
  member.earlier.visit(from, through, take);
  member.climb.visit(from, through, take);
}

std::uint64_t offset_of(std::int64_t position, std::int64_t from) noexcept {
  return static_cast<std::uint64_t>(position) - static_cast<std::uint64_t>(from);
}

/// Calls `take` with the member's last value at each position.
template <class Take>
void visit_last_values(Member& member, std::int64_t from, std::int64_t through, Take take) {
  if (!member.earlier.empty()) {
    member.earlier.merge(member.climb);
  }
  std::optional<Value> held;
  visit_member(member, from, through, [&](std::span<const Value> values, auto) {
    for (const Value& value : values) {
      if (held && held->position != value.position) {
        take(*held);
      }
      if (!held || held->position != value.position || !member.unordered ||
          value.time >= held->time) {
        held = value;
      }
    }
  });
  if (held) {
    take(*held);
  }
}

/// That of the position's entry, which is usually at or just after `guess`.
std::size_t index_of(std::int64_t position, std::span<const Folded> all, std::size_t guess) {
  for (std::size_t index = guess; index < std::min(guess + 2, all.size()); ++index) {
    if (all[index].position == position) {
      return index;
    }
  }
  return static_cast<std::size_t>(std::ranges::lower_bound(all, position, {}, &Folded::position) -
                                  all.begin());
}

/// Gives `out` an entry for each position. Returns whether it has one for every number in between,
/// so that no search is needed.
bool lay_out(Members& members, std::int64_t from, std::int64_t through, std::vector<Folded>& out) {
  constexpr std::uint64_t most_dense = 1U << 14U;
  std::uint64_t count = 0;
  const std::uint64_t width = offset_of(through, from);
  for (auto& [key, member] : members) {
    if (width < most_dense && width >= 2 * count) {
      visit_member(member, from, through, [&](auto values, auto) { count += values.size(); });
    }
  }
  out.clear();
  if (width < 2 * count && width < most_dense) {
    out.resize(width + 1);
    return true;
  }
  std::vector<std::int64_t> positions;
  for (auto& [key, member] : members) {
    visit_member(member, from, through, [&positions](std::span<const Value> values, auto) {
      for (const Value& value : values) {
        if (positions.empty() || positions.back() != value.position) {
          positions.push_back(value.position);
        }
      }
    });
  }
  if (!std::ranges::is_sorted(positions)) {
    std::ranges::sort(positions);
  }
  positions.erase(std::ranges::unique(positions).begin(), positions.end());
  for (const std::int64_t position : positions) {
    out.push_back({position});
  }
  return false;
}

}  // namespace

std::optional<std::pair<std::int64_t, std::int64_t>> next_round(Members& members, std::int64_t from,
                                                                std::int64_t through) {
  std::optional<std::int64_t> first;
  std::int64_t last = through;
  for (auto& [key, member] : members) {
    for (Track* const track : {&member.earlier, &member.climb}) {
      if (const auto page = track->next_page(from); page && page->first <= through) {
        first = std::min(first.value_or(highest_step), page->first);
        last = std::min(last, page->second);
      }
    }
  }
  return first ? std::optional(std::pair(*first, last)) : std::nullopt;
}

std::span<const Value> single_values(Members& members, std::int64_t from, std::int64_t through,
                                     std::vector<Value>& scratch) {
  std::size_t count = 0;
  std::size_t runs = 0;
  for (auto& [key, member] : members) {
    visit_member(member, from, through, [&](std::span<const Value> values, auto) {
      count += values.size();
      runs += values.empty() ? 0U : 1U;
    });
  }
  if (runs != 1 && count - 1 != offset_of(through, from)) {
    return {};
  }
  // Several runs have as many values as steps, so two that collide leave a gap.
  scratch.resize(std::max(scratch.size(), count));
  const std::span all = std::span(scratch).first(count);
  for (Value& value : all.first(runs != 1 ? count : 0)) {
    value.weight = 0;
  }
  for (auto& [key, member] : members) {
    visit_member(member, from, through, [&](std::span<const Value> values, auto) {
      if (runs == 1) {
        std::ranges::copy(values, all.begin());
        return;
      }
      for (const Value& value : values) {
        all[offset_of(value.position, from)] = value;
      }
    });
  }
  bool single = all.front().weight == 1;
  for (std::size_t i = 1; i < count; ++i) {
    single &= all[i].weight == 1 && all[i].position > all[i - 1].position;
  }
  return single ? all : std::span<const Value>();
}

void fold_values(const Declaration& series, Members& members, std::int64_t from,
                 std::int64_t through, std::vector<Folded>& out) {
  const bool dense = lay_out(members, from, through, out);
  const Reduce reduce = series.options.reduce;
  const bool last_only = reduce == Reduce::last || series.keeps_last;
  const bool weighted = reduce == Reduce::none || reduce == Reduce::mean || reduce == Reduce::last;
  // For each entry, the latest member and process that gave it a value.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> givers(out.size());
  std::pair<std::uint32_t, std::uint32_t> giver;
  std::optional<std::uint64_t> session;
  for (auto& [key, member] : members) {
    ++giver.first;
    giver.second += std::exchange(session, key.first) != key.first ? 1U : 0U;
    const std::int64_t number = member.number;
    std::size_t index = 0;
    const auto add = [&](const Value& value) {
      index = dense ? offset_of(value.position, from) : index_of(value.position, out, index);
      Folded& entry = out[index];
      entry.position = value.position;
      entry.shared |= entry.totals.count != 0 && givers[index].first != giver.first;
      entry.processes += givers[index].second != giver.second ? 1U : 0U;
      givers[index] = giver;
      entry.totals.add(value.number, weighted ? value.weight : 1, value.time, number);
    };
    if (last_only) {
      visit_last_values(member, from, through, add);
    } else {
      visit_member(member, from, through, [&add](std::span<const Value> values, auto) {
        std::ranges::for_each(values, add);
      });
    }
  }
}

void write_each_value(EventSink& sink, const Declaration& series, Members& members,
                      std::int64_t from, std::int64_t through) {
  const ScalarEntry entry(series.tag, true);
  for (auto& [key, member] : members) {
    visit_member(member, from, through, [&](std::span<const Value> values, auto) {
      for (const Value& value : values) {
        const EventHead head{value.time, value.position, entry.size()};
        entry.write(head.write(sink.append(head.event_size(), 0)), value.number);
      }
    });
  }
}

std::map<std::int64_t, FoldedCell> fold_cells(const Declaration& series, Members& members,
                                              std::int64_t from, std::int64_t through) {
  std::map<std::int64_t, FoldedCell> all;
  std::map<std::int64_t, Cell> of_process;
  for (auto member = members.begin(); member != members.end();) {
    const std::uint64_t session = member->first.first;
    for (; member != members.end() && member->first.first == session; ++member) {
      visit_member(member->second, from, through, [&](auto values, auto cells) {
        for (std::size_t i = 0; i < cells.size(); ++i) {
          of_process.try_emplace(values[i].position, no_cell()).first->second.add(cells[i]);
        }
      });
    }
    for (auto& [position, cell] : std::exchange(of_process, {})) {
      cell.step = series.options.tallied ? cell.last_step : cell.step;
      if (series.options.rate_interval > 0) {
        cell.sum = cell.mean();  // The rates of processes add up.
      }
      FoldedCell& folded = all[position];
      folded.cell.add(cell);
      ++folded.processes;
    }
  }
  return all;
}

}  // namespace ringscribe::detail
