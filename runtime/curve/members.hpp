#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "curve/declaration.hpp"
#include "curve/track.hpp"

namespace ringscribe::detail {

/// The position just below, if there is one.
constexpr std::optional<std::int64_t> floor_below(std::int64_t position) noexcept {
  return position != lowest_step ? std::optional(position - 1) : std::nullopt;
}

/// One worker of one tag, and those of its values that wait.
struct Member {
  Member(const Author& by, Shelf& shelf) : author(by), earlier(shelf), climb(shelf) {}

  [[nodiscard]] bool empty() const noexcept { return earlier.empty() && climb.empty(); }

  Author author;
  std::int64_t number = 0;
  /// Its values from before it last went back, and those since.
  Track earlier;
  Track climb;
  /// The positions of its latest value and of its climb's first, and the highest before that.
  std::int64_t last = lowest_step;
  std::int64_t climb_first = lowest_step;
  std::int64_t earlier_highest = lowest_step;
  std::int64_t open_from = lowest_step;
  std::int64_t lowest = highest_step;
  /// The highest step that it has shown without values to fold again, as old files and media do.
  std::optional<std::int64_t> final_step;
  /// When it last gave values, in steady seconds.
  double heard = -never;
  bool begun = false;
  /// Whether only their times tell the order of its values.
  bool unordered = false;
  /// Whether it has given one position several values, so that reaching one is not passing it.
  bool repeats = false;
  /// Whether a restart has spared values of it, which its next one abandons from its step on.
  bool spared = false;
  bool ended = false;
};

/// The values of one tag, by worker, less those that have been abandoned. This is the rule of
/// docs/points.md. It knows no clock.
class Members {
 public:
  /// What a batch has done.
  struct Change {
    /// The lowest position whose point it may have changed.
    std::int64_t from = highest_step;
    /// Values at or below the floor, which were not kept.
    std::uint64_t late = 0;
    bool went_back = false;
    bool repeated = false;
    bool started_over = false;
  };
  using Key = std::pair<std::uint64_t, std::uint32_t>;

  explicit Members(Shelf& shelf) : shelf_(&shelf) {}

  Member& of(const Author& author, std::uint32_t worker);
  Change add(const Declaration& series, Member& member, const Batch& block,
             std::optional<std::int64_t> floor);
  /// Says that the member has recorded the step.
  void note_lowest(Member& member, std::int64_t step) noexcept {
    lowered_ = lowered_ || step < member.lowest;
    member.lowest = std::min(member.lowest, step);
  }
  /// Abandons the member's values from `step` on that were recorded before `time`.
  static void cut(const Declaration& series, Member& member, std::int64_t step,
                  double time = never);
  /// Has each life abandon the values of earlier ones, from its lowest step on.
  void apply_lives(const Declaration& series);
  void drop_through(std::int64_t position);
  /// Forgets those that have ended, and have no values left.
  void prune();

  // These are absent if there are no values.
  [[nodiscard]] std::optional<std::int64_t> first() const noexcept;
  [[nodiscard]] std::optional<std::int64_t> last() const noexcept;

  /// By session, and then by worker, so that sums do not depend on who came first.
  auto begin() noexcept { return members_.begin(); }
  auto end() noexcept { return members_.end(); }
  auto first_of(std::uint64_t session) noexcept { return members_.lower_bound({session, 0}); }
  [[nodiscard]] std::size_t size() const noexcept { return members_.size(); }

 private:
  void apply_order(const Declaration& series, std::uint64_t Author::* group, double Author::* age);

  Shelf* shelf_;
  std::map<Key, Member> members_;
  /// Whether `apply_lives` may have something to do.
  bool lowered_ = false;
};

}  // namespace ringscribe::detail
