#pragma once

#include <algorithm>
#include <array>
#include <boost/circular_buffer.hpp>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>

#include "order/step_queue.hpp"

namespace ringscribe::detail {

/// One look at all sources of points, in steady seconds. It saw every call made before `began`.
struct Pass {
  double began = 0;
  double ended = 0;
};

/// Why a step was closed.
enum class ClosedBy : std::uint8_t {
  wait,
  memory,
  flush,
  /// All the workers that were expected had recorded it.
  workers,
  /// It was written while the tag had one worker, and so was not held.
  first_worker,
  /// It was written at once because a value of the writer was not finite.
  alarm,
};

/// Holds one tag's points, and decides when each step is over. It releases them in step order.
///
/// A step is not closed merely because all known threads have passed it: a thread may carry several
/// tasks, and the next may be behind.
class Merger {
 public:
  using Release = std::function<void(const Point&)>;

  /// `contributors` is 0 if unknown. `wait` is in seconds.
  Merger(Reduce reduce, std::size_t contributors, double wait, Release release);

  /// Takes the point, unless its step has already been closed: then it returns false.
  bool add(Point& point) {
    if (expected_ != 0) {
      point.workers = advance(point) ? 1 : 0;
    }
    const bool behind = released_ && point.step <= *released_;
    if (behind && !reopen(point.step)) [[unlikely]] {
      return false;
    }
    if (reduce_ == Reduce::mean) {
      // The loss of an empty batch is often NaN, and must not count.
      point.value = point.weight == 0 ? 0 : point.value * point.weight;
    }
    if (behind && drafts_) [[unlikely]] {
      amend_draft(std::move(point));
      return true;
    }
    fresh_ = std::max(fresh_.value_or(point.step), point.step);
    queue_.push(std::move(point));
    return true;
  }

  /// Says that the steps up to this one were written before there was a merger.
  void start_after(std::int64_t step) noexcept;
  /// Says that a worker has ended, and all its points have been added.
  void forget(std::uint32_t worker);
  /// Lets `change(point)` give an attachment to each point that may still be written.
  void attach(const std::function<void(Point&)>& change);
  /// For the points that are added from now on.
  void set_wait(double wait) noexcept { wait_ = wait; }

  /// Call after each pass while `busy`. Releases the steps that are over.
  void settle(const Pass& pass);
  /// Notes what is held now, for `release_marked` after the next pass. Rings are drained one after
  /// another, so a pass can see a call and miss an earlier one of another thread.
  void mark();
  void release_marked(ClosedBy cause = ClosedBy::flush);
  /// The same for a reduction, but the steps stay open for one more wait. If values come for them,
  /// they are written again from the lowest that has changed. A receiver that cannot replace one
  /// point gives `undo`, which takes back all that it gets from now on, and then gets them all
  /// again.
  void draft_marked(std::function<void()> undo);
  /// Releases the steps below `step`, which the caller knows to be complete.
  void release_below(std::int64_t step);
  /// Releases the lowest steps until no more than `bytes` are held, but none above `last`.
  void release_down_to(std::size_t bytes,
                       std::int64_t last = std::numeric_limits<std::int64_t>::max());
  /// Releases everything, and forgets which steps are closed.
  void restart();

  [[nodiscard]] bool busy() const noexcept { return !queue_.empty() || drafts_; }
  [[nodiscard]] std::size_t bytes() const noexcept {
    return queue_.bytes() + (drafts_ ? drafts_->points.size() * Drafts::point_bytes : 0);
  }
  /// The highest step that has been released, and not as a draft.
  [[nodiscard]] std::optional<std::int64_t> released() const noexcept {
    return drafts_ ? drafts_->after : released_;
  }
  /// For a step that is closed.
  [[nodiscard]] ClosedBy cause_of(std::int64_t step) const noexcept;

 private:
  /// The wait of one pass's points.
  struct Deadline {
    double time;
    std::int64_t highest_step;
  };

  /// Reductions that have been written, and whose steps are still open.
  struct Drafts {
    static constexpr std::size_t point_bytes = sizeof(Point) + 48;

    /// The step that had been released before them.
    std::optional<std::int64_t> after;
    std::function<void()> undo;
    /// By step.
    std::map<std::int64_t, Point> points = {};
    std::optional<std::int64_t> changed_from = {};
    /// When their wait ends, in steady seconds.
    std::optional<double> until = {};
    /// Whether what is released now joins them.
    bool growing = false;
  };

  /// Returns whether this is the worker's first point at the step.
  bool advance(const Point& point) {
    if (latest_worker_ != point.origin.worker) [[unlikely]] {
      latest_step_ = &steps_.try_emplace(point.origin.worker, lowest_step).first->second;
      latest_worker_ = point.origin.worker;
    }
    const bool first_at_step = point.step > *latest_step_;
    *latest_step_ = std::max(*latest_step_, point.step);
    return first_at_step;
  }

  /// Returns whether the closed step can take more values.
  bool reopen(std::int64_t step);
  void amend_draft(Point point);
  void rewrite_drafts();
  void end_drafts();
  void write_reduced(Point& point);
  void release_through(std::int64_t step, ClosedBy cause);
  template <class Due>
  void release_while(ClosedBy cause, Due due);

  Reduce reduce_;
  std::size_t expected_;
  double wait_;
  Release release_;
  StepQueue queue_;

  std::optional<std::int64_t> released_;
  /// By `ClosedBy`, the highest step that each has closed.
  std::array<std::optional<std::int64_t>, 6> closed_through_;
  /// The last reduction released. More values of its step reopen it, and it is written again.
  std::optional<Point> newest_;
  std::unique_ptr<Drafts> drafts_;
  std::optional<std::int64_t> marked_;
  /// The highest step added since the last `settle`.
  std::optional<std::int64_t> fresh_;
  /// Unlike a deque, it takes no memory while it is empty.
  boost::circular_buffer<Deadline> deadlines_;

  /// Where the number of workers is known, the highest step of each live one.
  std::unordered_map<std::uint32_t, std::int64_t> steps_;
  /// The last worker that added, or 0, and its entry.
  std::uint32_t latest_worker_ = 0;
  std::int64_t* latest_step_ = nullptr;
};

}  // namespace ringscribe::detail
