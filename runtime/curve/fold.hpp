// Takes the values of all members together, position by position.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "curve/members.hpp"

namespace ringscribe::detail {

/// The values of one step.
struct Folded {
  std::int64_t position = 0;
  Totals totals = {};
  /// How many processes gave any.
  std::uint32_t processes = 0;
  /// Whether several workers did.
  bool shared = false;
};

struct FoldedCell {
  Cell cell = no_cell();
  std::uint32_t processes = 0;
};

/// How far one round of folding goes from `from`: to the end of the shortest next page, so that its
/// memory is bounded. Absent if no value lies from there through `through`.
std::optional<std::pair<std::int64_t, std::int64_t>> next_round(Members& members, std::int64_t from,
                                                                std::int64_t through);

/// The values from `from` through `through` in order, if each is alone at its step and has the
/// weight
/// 1. It is empty if they are not, or if that takes long to tell. They are put in `scratch`.
std::span<const Value> single_values(Members& members, std::int64_t from, std::int64_t through,
                                     std::vector<Value>& scratch);
/// Fills `out` for the steps from `from` through `through`. Those with a count of 0 have no values.
void fold_values(const Declaration& series, Members& members, std::int64_t from,
                 std::int64_t through, std::vector<Folded>& out);
std::map<std::int64_t, FoldedCell> fold_cells(const Declaration& series, Members& members,
                                              std::int64_t from, std::int64_t through);

/// Writes each of the values from `from` through `through` as a plain event, with its double.
void write_each_value(EventSink& sink, const Declaration& series, Members& members,
                      std::int64_t from, std::int64_t through);

/// The number that the tag shows for a step with these totals.
inline double reduced(Reduce reduce, const Totals& totals) noexcept {
  switch (reduce) {
    case Reduce::sum:
      return totals.sum;
    case Reduce::min:
      return totals.extreme(totals.min);
    case Reduce::max:
      return totals.extreme(totals.max);
    default:
      return totals.mean();
  }
}

}  // namespace ringscribe::detail
