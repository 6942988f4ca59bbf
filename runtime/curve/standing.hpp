#pragma once

#include <cstdint>
#include <optional>

#include "curve/cell.hpp"
#include "curve/declaration.hpp"
#include "curve/values.hpp"

namespace ringscribe::detail {

/// From where a curve must be folded again.
struct Opening {
  [[nodiscard]] bool any() const noexcept {
    return position != highest_step || step != highest_step;
  }
  void add(const Opening& other) noexcept {
    position = std::min(position, other.position);
    step = std::min(step, other.step);
  }

  std::int64_t position = highest_step;
  /// For a tag whose positions are times.
  std::int64_t step = highest_step;
};

/// The opening that a change at `step` makes.
inline Opening opening_at(const TagOptions& options, std::int64_t step) noexcept {
  return options.by_clock() ? Opening{.step = step} : Opening{options.position_of(step, 0)};
}

/// How a curve stands at some point of its logs. `Bookmark.Curve` in workers.proto explains the
/// members.
struct Standing {
  /// Takes the options that one of the author's workers gives the tag.
  Fit declare(const Declaration& given, const Author& author) {
    const double latest = std::max(life, declared);
    // One who outlives the life that it opened in is of the latest.
    const double own = author.line != 0 || author.outlives
                           ? std::max(latest, author.line == 0 ? author.life : 0)
                           : author.life;
    const Fit fit = reconcile(series, latest, given, own);
    declared =
        fit != Fit::differs && !series.options.undeclared() ? std::max(declared, own) : declared;
    return fit;
  }
  /// Whether all that `opening` needs was logged after this point.
  [[nodiscard]] bool precedes(const Opening& opening) const noexcept {
    return !highest || (*highest < first_needed(opening) &&
                        (opening.step == highest_step || highest_of_steps < opening.step));
  }
  /// A window of reduced points is folded again from its start.
  [[nodiscard]] std::int64_t first_needed(const Opening& opening) const noexcept {
    const TagOptions& options = series.options;
    if (!options.reduced_and_windowed() || opening.position == highest_step) {
      return opening.position;
    }
    return options.by_time() || opening.position < lowest_step + options.window.steps
               ? lowest_step
               : options.window_of(opening.position, 0) * options.window.steps;
  }
  /// Adds intervals to the total. The time between two lives is no part of its rate.
  void add_to_total(const Cell& cell, bool begins_life) {
    const auto start_of = [](const Cell& one) {
      return one.first_value != never ? one.first_value : one.began;
    };
    const double start = start_of(total);
    if (begins_life && total.began != never && cell.began != never) {
      total.began += std::max(cell.began - total.time, 0.0);
    }
    if (begins_life && total.count != 0 && cell.count != 0) {
      total.first_value = start + std::max(start_of(cell) - total.last_value, 0.0);
    }
    total.add(cell);
  }

  Declaration series = {};
  double life = 0;
  /// Absent if it has had no value.
  std::optional<std::int64_t> highest = {};
  std::int64_t highest_of_steps = lowest_step;
  Opening open = {};
  std::int64_t shown_step = lowest_step;
  Cell total = no_cell();
  std::uint64_t shown_total = 0;
  /// The latest life that has given the tag its options, which it may do without recording it.
  double declared = 0;
};

}  // namespace ringscribe::detail
