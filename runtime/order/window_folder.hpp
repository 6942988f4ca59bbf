#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "encode/scalar_event.hpp"
#include "order/point.hpp"
#include "order/quantiles.hpp"
#include "ringscribe/options.hpp"

namespace ringscribe::detail {

/// Folds a curve's points into one event for each window, at the step of the window's first point.
class WindowFolder {
 public:
  WindowFolder(const Window& window, const std::string& tag, bool exact, EventSink& sink);

  /// A point of an earlier window joins the open one, so that no spike is lost.
  void add(const Point& point);
  /// Closes a window of time that has run out. `now` is in steady seconds.
  void settle(double now);
  /// Writes the open window as it stands. It is written again if it gets more points.
  void write();
  /// Writes the open window, and lets steps start again anywhere.
  void restart();

  /// Whether there are points that no event stands for yet.
  [[nodiscard]] bool busy() const noexcept { return open_.changed; }

 private:
  struct Open {
    std::int64_t step = 0;
    double first_wall_time = 0;
    double wall_time = 0;
    /// When a window of time runs out, in steady seconds.
    std::optional<double> deadline = {};
    std::uint64_t count = 0;
    std::uint64_t unwritten_calls = 0;
    bool changed = false;
    double sum = 0;
    double min = std::numeric_limits<double>::infinity();
    double max = -std::numeric_limits<double>::infinity();
    Quantiles quantiles = {};
  };

  [[nodiscard]] bool lies_beyond(const Point& point) const noexcept;
  void close();

  Window window_;
  EventSink& sink_;
  /// The mean, min, max and count, and then any percentiles.
  std::vector<ScalarEntry> entries_;
  Open open_;
  /// The least step that the next window can have.
  std::int64_t next_step_ = lowest_step;
  /// The last step of the open window of steps.
  std::int64_t last_step_ = 0;
};

}  // namespace ringscribe::detail
