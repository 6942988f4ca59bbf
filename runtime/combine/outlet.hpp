#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "order/point.hpp"

namespace ringscribe::detail {

/// Serialized events for the run.
struct CombinedEvents {
  /// `values` is how many of the workers' values the event was made from.
  void add(std::string event, std::uint64_t values);

  std::vector<std::string> events;
  std::size_t bytes = 0;
};

/// Where a combined curve's events go. The curve is always computed from its start, so this leaves
/// out the events that the run has already. From the first one that the run has wrong, it lets all
/// pass, and viewers take that for a rewind.
class Outlet final : public EventSink {
 public:
  /// A point that the run has. Two are the same if they are made from as many values, of which the
  /// latest has the same time: the order of a sum may differ, and so may its last bit.
  struct Earlier {
    std::int64_t step = 0;
    double wall_time = 0;
    std::uint64_t values = 0;
    /// Whether it may rest on a value that has been abandoned.
    bool stale = false;
  };

  /// With `mends_late`, a point is also wrong if it lacks a value that came too late for it.
  Outlet(CombinedEvents& out, bool mends_late) : out_(out), mends_late_(mends_late) {}

  // These two come before the first event, in the order of the run's files.
  void add_earlier(const Earlier& point);
  void discard_earlier_from(std::int64_t step);

  /// Says that a value of this step has been abandoned. It must come before that step's event.
  void mark_stale(std::int64_t step);
  /// Says that the points from this time on are wrong, whatever they were made from.
  void mark_stale_since(double wall_time);
  /// Says when the job last started. A point from after that replaces those from before, even if
  /// the files that they were made from are gone.
  void replace_older_than(double wall_time) noexcept { started_ = wall_time; }
  [[nodiscard]] bool had_points() const noexcept { return had_points_; }

  char* append(std::size_t size, std::uint64_t calls) override;
  /// Decides on the event that was last appended. Returns whether it passed, if there was one.
  std::optional<bool> commit();
  /// Says that the curve is complete.
  void finish();

  /// The lowest step from which the run had the curve wrong.
  [[nodiscard]] std::optional<std::int64_t> rewritten_from() const noexcept {
    return rewritten_from_;
  }
  /// Whether the run has points that were made from more values than the workers' files have now.
  [[nodiscard]] bool lacks_values() const noexcept { return lacks_values_; }

 private:
  struct Made {
    Earlier point;
    std::string event;
  };

  bool passes(const Earlier& point);
  /// Drops the earlier points below `step`, which the curve no longer has.
  void drop_earlier_below(std::optional<std::int64_t> step);

  CombinedEvents& out_;
  bool mends_late_;
  /// Those that no event has been compared with yet.
  std::deque<Earlier> earlier_;
  std::string pending_;
  std::uint64_t pending_calls_ = 0;
  /// The last event, passed or not.
  std::optional<Made> last_;
  std::optional<std::int64_t> rewritten_from_;
  double started_ = std::numeric_limits<double>::infinity();
  bool had_points_ = false;
  bool lacks_values_ = false;
};

}  // namespace ringscribe::detail
