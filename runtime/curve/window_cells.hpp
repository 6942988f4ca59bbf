#pragma once

#include <cstdint>
#include <map>
#include <span>

#include "curve/declaration.hpp"
#include "curve/values.hpp"

namespace ringscribe::detail {

/// Makes a window's values small before they are logged. While they are few they stay as they are,
/// so that a restart inside a window can tell them apart.
class WindowCells {
 public:
  /// Takes one worker's values.
  void add(const TagOptions& options, std::uint32_t worker, std::span<const Value> values,
           std::uint64_t calls);
  [[nodiscard]] bool busy() const noexcept { return !open_.empty() || watched_; }
  /// Calls `take(batch, calls)` for what is due to be logged, or with `all` for everything. `now`
  /// is the wall time.
  template <class Take>
  void take(const TagOptions& options, double now, bool all, Take take) {
    const bool ended = watched_ && now >= watched_->ends;
    if (!all && !ended && now < due_ && now > due_ - (2 * longest_wait)) {
      return;
    }
    for (auto& [worker, open] : std::exchange(open_, {})) {
      Batch batch = batch_of(options, worker, open, now);
      take(batch, open.calls);
    }
    if (ended) {
      Batch batch = end_window(options, now);
      take(batch, 0);
    }
    due_ = now + longest_wait;
  }
  /// Shows no stall until the next value.
  void stop_watching() noexcept { watched_.reset(); }

 private:
  /// In seconds.
  static constexpr double longest_wait = 0.8;

  struct Open {
    /// By position.
    std::map<std::int64_t, Cell> cells = {};
    std::vector<Value> values = {};
    std::uint64_t calls = 0;
  };
  /// The window of time that is open by the clock.
  struct Watched {
    std::int64_t position;
    /// When no more values can come for it.
    double ends;
    /// The step for its count of 0, unless it has values, and the highest step for that.
    std::int64_t step;
    std::int64_t last_step;
    bool has_values;
  };

  Batch batch_of(const TagOptions& options, std::uint32_t worker, Open& open, double now);
  Batch end_window(const TagOptions& options, double now);

  /// By worker. A window of time has only worker 0, since its values need no order.
  std::map<std::uint32_t, Open> open_;
  std::optional<Watched> watched_;
  double due_ = 0;
  /// How many more values may stay as they are.
  double allowance_ = 0;
  double allowed_at_ = 0;
};

}  // namespace ringscribe::detail
