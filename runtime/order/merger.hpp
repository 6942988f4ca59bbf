#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "order/step_queue.hpp"

namespace ringscribe::detail {

/// One drain of all rings, in steady seconds. Every call made before `began` was seen in it.
struct Pass {
  double began = 0;
  double ended = 0;
};

/// Holds one tag's points, and decides when each step is over. It releases them in step order.
///
/// Rings are drained one after another, so a pass can see a call and miss an earlier one of another
/// thread. Whatever is concluded from one pass is therefore acted on only after the next.
class Merger {
 public:
  using Release = std::function<void(const Point&)>;

  /// `contributors` is 0 if unknown. `wait` is in seconds.
  Merger(Reduce reduce, std::size_t contributors, double wait, Release release);

  /// Takes the point, unless its step has already been closed: then it returns false.
  bool add(Point& point) {
    if (reduce_ != Reduce::none) {
      point.threads = advance(point) ? 1 : 0;
    }
    if (released_ && point.step <= *released_ && !reopen(point.step)) [[unlikely]] {
      return false;
    }
    if (reduce_ == Reduce::mean) {
      // The loss of an empty batch is often NaN, and must not count.
      point.value = point.weight == 0 ? 0 : point.value * point.weight;
    }
    fresh_ = std::max(fresh_.value_or(point.step), point.step);
    queue_.push(std::move(point));
    return true;
  }

  /// Says that the steps up to this one were written before there was a merger.
  void start_after(std::int64_t step) noexcept { released_ = step; }
  /// Says that a thread has ended, and all its points have been added.
  void forget(std::uint32_t thread);

  /// Call after each pass while `busy`. Releases the steps that are over.
  void settle(const Pass& pass);
  /// Notes what is held now, for `release_marked` after the next pass.
  void mark();
  void release_marked();
  /// Releases the lowest steps until no more than `bytes` are held.
  void release_down_to(std::size_t bytes);
  /// Releases everything, and forgets which steps are closed.
  void restart();

  [[nodiscard]] bool busy() const noexcept { return !queue_.empty(); }
  [[nodiscard]] std::size_t bytes() const noexcept { return queue_.bytes(); }

 private:
  struct Contributor {
    std::uint32_t thread;
    std::int64_t step;
  };
  /// The wait of one pass's points.
  struct Deadline {
    double time;
    std::int64_t highest_step;
  };

  /// Returns whether this is the thread's first point at the step.
  bool advance(const Point& point) {
    if (contributors_.empty() || contributors_.front().thread != point.origin.thread) [[unlikely]] {
      bring_forward(point.origin.thread);
    }
    std::int64_t& step = contributors_.front().step;
    const bool first_at_step = point.step > step;
    step = std::max(step, point.step);
    return first_at_step;
  }

  void bring_forward(std::uint32_t thread);
  /// Returns whether the closed step can take more values.
  bool reopen(std::int64_t step);
  /// The step that all known threads have reached.
  [[nodiscard]] std::int64_t reached() const noexcept;
  void close_steps(const Pass& pass);
  void release_through(std::int64_t step);
  template <class Due>
  void release_while(Due due);

  Reduce reduce_;
  std::size_t expected_;
  double wait_;
  Release release_;
  StepQueue queue_;

  std::optional<std::int64_t> released_;
  /// The last reduction released. More values of its step reopen it, and it is written again.
  std::optional<Point> newest_;
  std::optional<std::int64_t> marked_;
  /// The highest step added since the last `settle`.
  std::optional<std::int64_t> fresh_;
  std::deque<Deadline> deadlines_;

  /// The live threads of a reduction. The first is the last that added.
  std::vector<Contributor> contributors_;
  std::int64_t reached_before_ = lowest_step;
  /// Until then, threads that have not shown up yet are waited for.
  std::optional<double> gathered_;
};

}  // namespace ringscribe::detail
