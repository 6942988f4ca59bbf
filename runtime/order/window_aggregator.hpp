#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>

#include "order/point.hpp"
#include "order/tag_options.hpp"
#include "order/window_events.hpp"

namespace ringscribe::detail {

/// Aggregates a curve's points into one event for each window, at the step of its first point.
class WindowAggregator {
 public:
  /// With a reduction, a point replaces the one before if it has the same step.
  WindowAggregator(const TagOptions& options, WindowEvents events);

  /// A point of an earlier window joins the open one, so that no spike is lost. Returns whether the
  /// point is in its own window.
  bool add(const Point& point);
  /// For windows that were aggregated elsewhere, in place of `add`. `point.step` is the window's
  /// key, and `totals` replace those that the key had. `step` is that of the window's first value.
  void show(const Point& point, std::int64_t step, const WindowTotals& totals);
  /// Writes a window that has waited long enough. `now` is in steady seconds, and `wait` is how
  /// long a point in a window of steps may go unwritten.
  void settle(double now, double wait);
  /// The same, but a window of time stays open until a later point closes it.
  void write_after(double now, double wait);
  /// Writes a count of 0 if a whole window of time has passed with no point, and returns where.
  /// Call it after `settle`. `expecting` says that points are on their way.
  std::optional<Point> write_idle(double now, bool expecting);
  /// Writes the open window as it stands. It is written again if it gets more points.
  /// `complete` says that none are expected.
  void write(bool complete = false);
  /// Writes the open window, and lets steps start again anywhere.
  void restart();
  /// Returns a function that takes back the points that are added from now on, to have them again.
  [[nodiscard]] std::function<void()> checkpoint();

  /// Whether there are points that no event stands for yet, or a stall is being watched for.
  [[nodiscard]] bool busy() const noexcept { return (open_ && open_->changed) || watch_; }

 private:
  struct Open {
    /// The step of its event, and the least and the greatest that belong in it.
    std::int64_t step = 0;
    std::int64_t first_step = lowest_step;
    std::int64_t last_step = 0;
    double first_wall_time = 0;
    double wall_time = 0;
    WindowTotals totals = {};
    /// The latest point. It stays out of the totals while it may be replaced.
    std::int64_t latest_step = 0;
    std::optional<double> latest_value = {};
    std::uint64_t unwritten_calls = 0;
    bool changed = false;
    /// When `settle` first saw it changed, in steady seconds.
    std::optional<double> changed_since = {};
  };

  /// What is needed to show a stall after the latest window of time.
  struct Watch {
    /// The steps of that window's event, of its highest point, and of the latest event.
    std::int64_t shown;
    std::int64_t highest;
    std::int64_t previous;
    /// When that window began.
    double wall_time;
    /// When `write_idle` first saw it, and when it writes next, in steady seconds.
    std::optional<double> since = {};
    double due = 0;
  };

  Open& window_for(const Point& point);
  bool has_waited(double now, double wait);
  void close();

  Window window_;
  /// That of the open window, if it came by `show`.
  std::optional<std::int64_t> key_;
  bool replaces_;
  bool tallied_;
  WindowEvents events_;
  std::optional<Open> open_;
  std::optional<Watch> watch_;
  /// The least step that the next window can have.
  std::int64_t next_step_ = lowest_step;
  /// Set by going back to a checkpoint, until the next `settle`. Rewritten windows erase the event
  /// of the open one, so it cannot wait.
  bool went_back_ = false;
};

}  // namespace ringscribe::detail
