#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "read/event_parser.hpp"
#include "read/tag_map.hpp"

namespace ringscribe::detail {

/// A list of rewinds. One is dropped when a later one goes back at least as far, so both the
/// positions and the steps in the list rise.
class Rewinds {
 public:
  void add(std::uint64_t position, std::int64_t step);
  /// Returns whether a later rewind abandons this point. `position` must not fall between calls.
  bool abandon(std::uint64_t position, std::int64_t step);
  /// The step of the rewind that `abandon` has just found.
  [[nodiscard]] std::int64_t found_step() const noexcept { return rewinds_[next_].step; }

 private:
  struct Rewind {
    std::uint64_t position;
    std::int64_t step;
  };

  std::vector<Rewind> rewinds_;
  std::size_t next_ = 0;
};

struct TimedRestart {
  double wall_time;
  std::int64_t step;
};

/// Finds a run's abandoned points. A point is abandoned if a later restart, or a later point of its
/// tag, has the same step or a lower one. This takes two passes over the run, and stores only the
/// rewinds, which are the places where the step goes back or repeats.
///
/// Raw values are points too, except that those of one life of a tag never abandon each other. A
/// life begins at each raw event that says so.
class Restarts {
 public:
  /// `raw` says whether both passes call `EventParser::prefer_raw_values` for each event.
  /// With `keeps_repeats`, points that follow each other at one step do not abandon each other,
  /// unless another process has resumed the run in between.
  explicit Restarts(bool raw = false, bool keeps_repeats = false)
      : raw_(raw), keeps_repeats_(keeps_repeats) {}

  /// Call this for each event of the first pass.
  void learn(const EventParser& parsed);
  /// Whether the first pass has found raw values of a child process. No child writes there again,
  /// so it is the restarts of its parent that abandon them.
  [[nodiscard]] bool needs_parents_restarts() const noexcept { return of_child_ && has_raw_; }
  void learn_of_parent(std::vector<TimedRestart> restarts) { of_parent_ = std::move(restarts); }
  /// Call this for each event of the second pass. It removes the abandoned values from `values`,
  /// which are those of the event.
  void apply(const EventParser& parsed, std::vector<EventValue>& values);

  struct Abandoned {
    std::uint64_t points = 0;
    /// Those of them whose tag went back no further than to their own step.
    std::uint64_t repeats = 0;
  };
  /// What the second pass has removed, of the tags that `counts` accepts.
  [[nodiscard]] Abandoned abandoned(
      const std::function<bool(std::string_view, Kind)>& counts) const;

 private:
  /// A tag's plain points, or its raw values.
  struct Points {
    void add(std::int64_t step) { highest = std::max(step, highest.value_or(step)); }
    /// Abandons those so far that are at `step` or above.
    void rewind(std::uint64_t position, std::int64_t step);

    /// None that is left has a higher step.
    std::optional<std::int64_t> highest;
    Rewinds rewinds;
  };

  struct Tag {
    Points plain;
    Points raw;
    /// The position at which the tag's present life began, and its lowest step so far.
    std::uint64_t life_start = 0;
    std::optional<std::int64_t> life_lowest;
    /// Each life as one rewind, from its start to its lowest step.
    Rewinds lives;
    /// The value of `attempt_` at its last plain point.
    std::uint64_t attempt = 0;
    Kind kind = Kind::scalar;
    Abandoned abandoned;
  };

  void learn_raw(const RawField& raw, std::int64_t step);
  bool abandons(std::uint64_t position, std::int64_t step, Tag& known, bool raw);

  bool raw_;
  bool keeps_repeats_;
  bool of_child_ = false;
  bool has_raw_ = false;
  /// The process whose file the first pass is in, and how many have come before it.
  std::string process_;
  std::uint64_t attempt_ = 0;
  std::vector<TimedRestart> of_parent_;
  /// When the writer of the file that the second pass is in was opened.
  double opened_ = 0;
  /// `ringscribe combine` restarts a run only to write its curves again, and marks that restart as
  /// derived. It copies no raw values, so from there to the end of its file nothing abandons them.
  bool rewriting_ = false;

  // The numbers of values seen in each pass. A value's position is its index in the pass.
  std::uint64_t learned_ = 0;
  std::uint64_t applied_ = 0;
  /// The run's restarts, as they apply to plain points and to raw values.
  Rewinds of_plain_;
  Rewinds of_raw_;
  TagMap<Tag> tags_;
};

}  // namespace ringscribe::detail
