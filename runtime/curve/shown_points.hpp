#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "curve/point_writer.hpp"
#include "curve/track.hpp"

namespace ringscribe::detail {

/// The points that viewers have of a curve where it is not yet final. What is folded there is
/// compared with them, so that only a difference is written.
class ShownPoints {
 public:
  explicit ShownPoints(Shelf& shelf) : points_(shelf), kept_(shelf) {}

  [[nodiscard]] bool empty() const noexcept { return points_.empty(); }
  // These three are for one that is not empty.
  [[nodiscard]] std::int64_t first() const noexcept { return points_.first(); }
  [[nodiscard]] std::int64_t last() const noexcept { return points_.last(); }
  [[nodiscard]] std::int64_t first_step() { return step_of(points_.front()); }

  /// Takes an event of the file. It erases the points from its position on, unless it `joins` one
  /// of the same position, as the repeats in other writers' files do.
  void add(std::int64_t position, std::int64_t step, double number, std::uint64_t count,
           bool joins = false) {
    Value point = encoded(position, step, number, count);
    if (!empty() && last() >= position) {
      if (joins && last() == position) {
        point.weight += latest_.weight;
        point.number = ((latest_.number * latest_.weight) + number) / point.weight;
      }
      points_.cut(position);
    }
    points_.append({&(latest_ = point), 1});
    purged_through_ = std::min(purged_through_, step_before(step));
  }
  /// Takes a restart in the file. TensorBoard's Python loader has then lost the points from `step`
  /// on, while its default loader keeps them. So they are written again even if they are the same.
  void purge_from(std::int64_t step) noexcept {
    purged_from_ = purged_through_ == highest_step ? std::min(purged_from_, step) : step;
    purged_through_ = highest_step;
  }
  void erase_from(std::int64_t position) { points_.cut(position); }
  /// Notes a tag that one of the events has.
  void add_tag(std::string_view tag) {
    if (std::ranges::find(tags_, tag) == tags_.end()) {
      tags_.emplace_back(tag);
    }
  }
  /// Forgets the points that are final, and calls `take(step, count)` for each.
  template <class Take>
  void drop_through(std::int64_t position, Take take) {
    for (; !empty() && first() <= position; points_.pop_front()) {
      take(first_step(), points_.front().weight);
    }
  }

  /// Removes the first point, if it is the same as this one.
  bool take_if_same(const FoldedPoint& point) {
    const Value& first = points_.front();
    const auto number = static_cast<float>(point.number);
    const bool same = first.position == point.position && step_of(first) == point.step &&
                      (point.step < purged_from_ || point.step > purged_through_) &&
                      first.weight == static_cast<double>(point.totals.count) &&
                      (static_cast<float>(first.number) == number ||
                       (std::isnan(first.number) && std::isnan(number)));
    if (same) {
      points_.pop_front();
    }
    return same;
  }
  /// Forgets all points, because one at `step` follows, or none. If that would leave any of them
  /// to be seen, it has viewers erase them.
  void give_way(EventSink& sink, const std::string& tag, std::optional<std::int64_t> step) {
    // Not every point has all tags that stand beside it.
    const auto is_rare = [](const std::string& one) { return one.ends_with("/non_finite"); };
    if (!empty() &&
        (!step || first_step() < *step ||
         (tags_.size() > 1 && (first() != last() || std::ranges::any_of(tags_, is_rare))))) {
      write_erasure(sink, tag, tags_.empty() ? std::vector{tag} : tags_, first(), first_step());
    }
    points_.cut(lowest_step);
    purged_through_ = lowest_step;
  }

  /// Puts aside a point that viewers have, and that will be folded again.
  void keep(const FoldedPoint& point) {
    const Value kept = encoded(point.position, point.step, point.number, point.totals.count);
    kept_.append({&kept, 1});
  }
  /// Makes those the first points again.
  void restore_kept() {
    kept_.merge(points_);
    std::swap(kept_, points_);
  }

 private:
  /// A track has no place for a step beside the position, and these have no use for a time.
  static Value encoded(std::int64_t position, std::int64_t step, double number,
                       std::uint64_t count) noexcept {
    return {position, std::bit_cast<double>(step), number, static_cast<double>(count)};
  }
  static std::int64_t step_of(const Value& point) noexcept {
    return std::bit_cast<std::int64_t>(point.time);
  }

  Track points_;
  Track kept_;
  Value latest_{};
  /// The steps that the last restart has purged, and that no later event has.
  std::int64_t purged_from_ = highest_step;
  std::int64_t purged_through_ = lowest_step;
  std::vector<std::string> tags_;
};

}  // namespace ringscribe::detail
