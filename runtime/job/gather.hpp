#pragma once

#include <deque>
#include <optional>

#include "job/refold.hpp"

namespace ringscribe::detail {

/// The second pass over the logs, which takes in the values and the points that a survey has asked
/// for, and applies its restarts to them.
class Gather final : public Entries::Listener {
 public:
  Gather(const Survey& survey, const RefoldRequest& request, Shelf& shelf);

  [[nodiscard]] bool needs_values() const noexcept { return needs_values_; }
  /// Whether a worker went back to before the bookmark. If so, it adds that to `wanted`.
  bool went_deeper(TagMap<Opening>& wanted) const;
  /// `time` is that of the bookmark.
  Refolding finish(const Sessions& sessions, double time);

  void on_values(const Session& session, std::size_t number, const Declaration& series,
                 Batch& batch, bool shown) override;
  void on_restart(const Restart& restart) override;
  void on_shown(const Session& session, const Entries::Tag& named, const Shown& point) override;

 private:
  struct Tag {
    const Survey::Tag& surveyed;
    Refolded curve;
    /// Values and points through this position need not be kept.
    std::optional<std::int64_t> skips = {};
    /// The lowest position that a worker has gone back to, and the lowest step that one has
    /// abandoned.
    std::int64_t went_back_to = highest_step;
    std::int64_t cut = highest_step;
    /// The highest step of a final point, for a tag whose positions are times.
    std::int64_t highest_final = lowest_step;
    /// Whose plain event came last.
    const Session* shown_by = nullptr;
  };

  Tag* wanted_tag(std::size_t number) {
    return number < tags_.size() && tags_[number].surveyed.standing.open.any() ? &tags_[number]
                                                                               : nullptr;
  }
  /// Absent if the restart leaves the session alone. Otherwise, the time before which it abandons.
  [[nodiscard]] std::optional<double> reach_of(const Restart& restart, const Session& other) const;
  void apply_restarts(Tag& tag, const Sessions& sessions) const;
  static void set_floor(Tag& tag, const Standing& before);
  void finish_tag(Tag& tag, const Sessions& sessions, double time);

  const Survey& survey_;
  const RefoldRequest& request_;
  std::deque<Tag> tags_;
  Refolding result_;
  bool needs_values_ = false;
};

}  // namespace ringscribe::detail
