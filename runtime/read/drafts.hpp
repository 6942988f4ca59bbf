#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "read/event_parser.hpp"
#include "read/tag_map.hpp"

namespace ringscribe::detail {

/// Finds the points of windows and reductions that were written again, which takes a pass over the
/// run beforehand. Only events that have a stage count, so a pass may skip all others.
class Drafts {
 public:
  /// Call this for each such event of the first pass.
  void learn(const EventParser& parsed);
  /// Call this before each later pass.
  void start_again() noexcept;

  enum class Fate : std::uint8_t {
    replaced,
    stands,
    /// It stands, and its tag has no later point.
    last,
  };
  /// Call this for each such event of a later pass.
  Fate fate_of(const EventParser& parsed);

 private:
  /// It replaces the tag's events from the position `since` up to its own, at `step` or above.
  struct Replacement {
    std::uint64_t since;
    std::uint64_t position;
    std::int64_t step;
  };

  struct Tag {
    /// Where its steps last went back without replacing anything, as they do at a restart.
    std::uint64_t since = 0;
    std::uint64_t last_position = 0;
    std::optional<std::int64_t> last_step;
    /// Of those with the same `since`, both the positions and the steps rise.
    std::vector<Replacement> replacements;
    std::size_t next = 0;
  };

  std::uint64_t learned_ = 0;
  std::uint64_t seen_ = 0;
  TagMap<Tag> tags_;
};

}  // namespace ringscribe::detail
