#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "read/tag_map.hpp"
#include "ringscribe/reader.hpp"

namespace ringscribe::detail {

/// A list of rewinds. One is dropped when a later one goes back at least as far, so both the
/// positions and the steps in the list rise.
class Rewinds {
 public:
  void add(std::uint64_t position, std::int64_t step);
  /// Returns whether a later rewind abandons this point. `position` must not fall between calls.
  bool abandon(std::uint64_t position, std::int64_t step);

 private:
  struct Rewind {
    std::uint64_t position;
    std::int64_t step;
  };

  std::vector<Rewind> rewinds_;
  std::size_t next_ = 0;
};

/// Finds a run's abandoned points. A point is abandoned if a later restart, or a later point of its
/// tag, has the same step or a lower one. This takes two passes over the run, and stores only the
/// rewinds, which are the places where the step goes back or repeats.
class Restarts {
 public:
  /// Call this for each event of the first pass.
  void learn(const Event& event);
  /// Call this for each event of the second pass. It removes the abandoned values from `values`.
  void apply(std::int64_t step, std::vector<EventValue>& values);

 private:
  struct Tag {
    std::optional<std::int64_t> last_step;
    Rewinds rewinds;
  };

  // The numbers of values seen in each pass. A value's position is its index in the pass.
  std::uint64_t learned_ = 0;
  std::uint64_t applied_ = 0;
  Rewinds of_run_;
  TagMap<Tag> tags_;
};

}  // namespace ringscribe::detail
