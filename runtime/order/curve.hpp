#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "encode/scalar_event.hpp"
#include "order/merger.hpp"
#include "order/tag_options.hpp"
#include "order/thread_labels.hpp"
#include "order/window_aggregator.hpp"

namespace ringscribe::detail {

/// What a writer's curves share.
struct CurveContext {
  EventSink& sink;
  const ThreadLabels& labels;
  /// In seconds.
  double merge_wait;
  bool exact_scalars;
};

/// One tag's way from points to events: merged by step, reduced, aggregated in windows, or split by
/// thread. Its steps only rise, unless its one thread goes back. No point is ever discarded.
class Curve {
 public:
  /// `on_late` is told of each point that comes too late for its step.
  Curve(const CurveContext& context, const std::string& tag, const TagOptions& options,
        std::function<void()> on_late, std::string suffix = {});
  Curve(const Curve&) = delete;
  Curve& operator=(const Curve&) = delete;
  ~Curve() = default;

  /// Has the tag's own series written with `entry`, which may carry a caption.
  void use_entry(const ScalarEntry& entry);

  /// Says that the steps up to this one were written before there was a curve.
  void start_after(std::int64_t step) noexcept { written_ = step; }
  /// `shared` says that more than one thread records the tag. It never goes back to false.
  void add(Point&& point, bool shared) {
    if (!merger_ || (!shared && point.step < last_added_)) [[unlikely]] {
      route(std::move(point), shared);
    } else {
      merge(std::move(point));
    }
  }

  // These are `Merger`'s, for the curve, its windows and its threads' series.
  void forget(std::uint32_t thread);
  void settle(const Pass& pass);
  void mark();
  void release_marked();
  void release_down_to(std::size_t most_bytes);
  void restart();
  [[nodiscard]] bool busy() const noexcept;
  [[nodiscard]] std::size_t bytes() const noexcept;

 private:
  /// A series under a thread's label.
  struct Branch {
    std::uint32_t thread;
    std::int64_t step;
    std::unique_ptr<Curve> curve;
  };

  void merge(Point&& point) {
    last_added_ = point.step;
    if (!merger_->add(point)) [[unlikely]] {
      take_late(Point(std::move(point)));
    }
  }

  void route(Point point, bool shared);
  void start_merging();
  void take_released(const Point& point);
  void take_late(const Point& point);
  void write(const Point& point);
  Curve& branch_for(const Point& point);

  template <class Visit>
  void for_each_own_curve(Visit visit) const {
    if (options_.per_thread) {
      for (const auto& [label, branches] : branches_) {
        for (const Branch& branch : branches) {
          visit(*branch.curve);
        }
      }
    }
  }

  const CurveContext& context_;
  const std::string& tag_;
  std::string suffix_;
  TagOptions options_;
  std::function<void()> on_late_;
  ScalarEntry entry_;
  std::unique_ptr<Merger> merger_;
  std::unique_ptr<WindowAggregator> window_;
  std::optional<std::int64_t> written_;
  std::int64_t last_added_ = lowest_step;
  /// By label.
  std::map<std::uint32_t, std::vector<Branch>> branches_;
};

}  // namespace ringscribe::detail
