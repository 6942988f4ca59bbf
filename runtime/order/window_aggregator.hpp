#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "encode/scalar_event.hpp"
#include "order/point.hpp"
#include "order/quantiles.hpp"
#include "order/tag_options.hpp"

namespace ringscribe::detail {

/// What is known of a window's values.
struct WindowTotals {
  void add(double value, bool percentiles);
  void add(const WindowTotals& other);

  std::uint64_t count = 0;
  double sum = 0;
  double min = std::numeric_limits<double>::infinity();
  double max = -std::numeric_limits<double>::infinity();
  Quantiles quantiles = {};
};

/// Aggregates a curve's points into one event for each window, at the step of its first point.
class WindowAggregator {
 public:
  /// With a reduction, a point replaces the one before if it has the same step.
  WindowAggregator(const TagOptions& options, const std::string& tag, bool exact, EventSink& sink);

  /// Has the mean written with `entry`.
  void use_entry(const ScalarEntry& entry) { entries_.front() = entry; }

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
  /// Writes the open window as it stands. It is written again if it gets more points.
  void write();
  /// Writes the open window, and lets steps start again anywhere.
  void restart();
  /// Returns a function that takes back the points that are added from now on, to have them again.
  [[nodiscard]] std::function<void()> checkpoint();

  /// Whether there are points that no event stands for yet.
  [[nodiscard]] bool busy() const noexcept { return open_ && open_->changed; }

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

  Open& window_for(const Point& point);
  bool has_waited(double now, double wait);
  void close();

  Window window_;
  /// That of the open window, if it came by `show`.
  std::optional<std::int64_t> key_;
  bool replaces_;
  EventSink& sink_;
  /// The mean, min, max and count, and then any percentiles.
  std::vector<ScalarEntry> entries_;
  std::optional<Open> open_;
  /// The least step that the next window can have.
  std::int64_t next_step_ = lowest_step;
  /// Set by going back to a checkpoint, until the next `settle`. Rewritten windows erase the event
  /// of the open one, so it cannot wait.
  bool went_back_ = false;
};

}  // namespace ringscribe::detail
