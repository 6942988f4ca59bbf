#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "format/event_parser.hpp"
#include "format/tag_map.hpp"

namespace ringscribe::detail {

/// Finds the points of a run that TensorBoard's default loader would keep: a point erases those of
/// its tag from its step on. Repeats that were not folded stay, as rows of their own. This takes
/// two passes, and stores only the places where a step goes back.
class StandingPoints {
 public:
  /// It counts only the abandoned points that are in the range.
  explicit StandingPoints(StepRange counted) : counted_(counted) {}

  /// Call this for each event of the first pass.
  void learn(const EventParser& parsed);
  /// The same for a scalar of a plain event.
  void learn(std::string_view tag, std::int64_t step) { learn_value(tag_of(tag), step, {}); }
  /// Says that the events from here on were folded by the reader.
  void begin_folded() noexcept { ++file_, stored_ = learned_; }
  /// Has the restarts of files before format 3 abandon what `cut_for(time, step, tag)` says.
  void apply_old_restarts(
      const std::function<std::int64_t(double, std::int64_t, std::string_view)>& cut_for);

  /// Whether the run has values or restarts that its points may not show yet, and whether any of
  /// those are before format 3, of which no bookmark tells.
  [[nodiscard]] bool unsettled() const noexcept { return unsettled_ || old_unsettled_; }
  [[nodiscard]] bool old_unsettled() const noexcept { return old_unsettled_; }
  /// Whether every point stands.
  [[nodiscard]] bool all_stand() const noexcept { return all_stand_; }

  /// Call this for each event of the second pass. It removes the values that do not stand, and
  /// those that were written since the first. `folded` says whether the reader has folded the
  /// event.
  void apply(EventParser& parsed, bool folded);
  /// How many points it has removed of the tags that `counts` accepts, not counting those that a
  /// later version of themselves replaces.
  [[nodiscard]] std::uint64_t abandoned(
      const std::function<bool(std::string_view, Kind)>& counts) const;

 private:
  /// It erases the earlier points from `step` on.
  struct Rewind {
    std::uint64_t position;
    std::int64_t step;
    bool abandons;
    /// It leaves alone what lies before this position.
    std::uint64_t since = 0;
  };
  /// Both their positions and their steps rise, since one is dropped when a later goes as far back.
  struct Rewinds {
    void add(const Rewind& rewind);
    /// Null if the point stands. `position` must not fall between calls.
    const Rewind* find(std::uint64_t position, std::int64_t step);

    std::vector<Rewind> all;
    std::size_t next = 0;
  };
  struct Tag {
    Kind kind = Kind::scalar;
    /// Of its last point.
    std::optional<std::int64_t> step = {};
    std::uint64_t position = 0;
    std::uint64_t file = 0;
    std::uint64_t epoch = 0;
    Rewinds rewinds = {};
    Rewinds restarts = {};
    /// Those that only replace earlier versions of points.
    Rewinds versions = {};
    std::int64_t abandoned = 0;
  };
  struct How {
    bool folded = false;
    bool replaces = false;
  };
  struct OldRestart {
    std::uint64_t position;
    double time;
    std::int64_t step;
  };

  Tag& tag_of(std::string_view name) { return tags_[name]; }
  void learn_value(Tag& tag, std::int64_t step, How how) {
    if (step <= tag.step) [[unlikely]] {
      go_back(tag, step, how);
    }
    tag.step = step;
    tag.position = learned_++;
    tag.file = file_;
    tag.epoch = epoch_;
  }
  void go_back(Tag& tag, std::int64_t step, How how);
  void learn_file(const EventParser& parsed);

  StepRange counted_;
  TagTable<Tag> tags_;
  std::vector<OldRestart> old_restarts_;
  // A value's position is its index in the pass.
  std::uint64_t learned_ = 0;
  std::uint64_t stored_ = ~std::uint64_t{0};
  std::uint64_t applied_ = 0;
  /// These count the writers, and the lives and restarts.
  std::uint64_t file_ = 0;
  std::uint64_t epoch_ = 0;
  std::uint64_t epoch_began_ = 0;
  std::uint64_t session_ = 0;
  bool old_ = true;
  bool unsettled_ = false;
  bool old_unsettled_ = false;
  bool all_stand_ = true;
};

}  // namespace ringscribe::detail
