#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "order/declaration.hpp"
#include "order/merger.hpp"
#include "order/point_writer.hpp"
#include "order/shares.hpp"
#include "order/worker_labels.hpp"

namespace ringscribe::detail {

/// What a writer's curves have in common.
struct CurveContext {
  EventSink& sink;
  const WorkerLabels& labels;
  /// In seconds.
  double merge_wait;
  bool exact_scalars;
  /// Null unless the writer's points may be combined with those of other processes.
  Shares* shares = nullptr;
};

/// Something about a point that the user should hear of.
struct Trouble {
  enum class What : std::uint8_t {
    /// It came after its step or its window had closed.
    late,
    /// It has the step of another point, on a tag with no reduction.
    repeated,
    /// A reduction's only worker went back to a closed step, which was taken for a restart.
    restarted,
  };

  What what = What::late;
  ClosedBy cause = ClosedBy::wait;
};

/// One tag's way from points to events: merged by step, reduced, aggregated in windows, or split by
/// worker. Its steps only rise, unless its one worker goes back. No point is ever discarded.
class Curve {
 public:
  using OnTrouble = std::function<void(Trouble)>;

  /// `suffix` goes after the tag. A side series is given the `sink` of the curve that it is beside.
  Curve(const CurveContext& context, Declaration series, OnTrouble on_trouble,
        const std::string& suffix = {}, EventSink* sink = nullptr);
  Curve(const Curve&) = delete;
  Curve& operator=(const Curve&) = delete;
  ~Curve() = default;

  /// Says that the tag's last point, at this step, went straight to the file.
  void start_after(std::int64_t step) noexcept { written_ = last_added_ = step; }
  /// `shared` says that more than one worker records the tag. It never goes back to false.
  void add(Point&& point, bool shared) {
    if (only_merges_ && (shared || point.step >= last_added_)) [[likely]] {
      note_step(point.step);
      merge(std::move(point));
    } else {
      route(std::move(point), shared);
    }
  }
  /// For a point with a `Pool`. From then on, the tag pools all the values of each step.
  void add_pool(Point&& point, bool shared) { route(std::move(point), shared); }
  /// For a point that the runtime has made to show a stall. It comes after all that is held, and
  /// closes no step.
  void add_idle(Point point);
  /// For a distribution's interval, at a step that is higher than the last.
  void add_tallied(const Point& point, const WindowTotals& totals);
  /// False while its events wait, or are hidden, for the sake of a combined curve.
  [[nodiscard]] bool shown() const noexcept { return share_ == nullptr || share_->shown(); }

  // These are `Merger`'s, for the curve, its windows and its workers' series.
  void forget(std::uint32_t worker);
  void settle(const Pass& pass);
  void mark();
  void release_marked();
  /// Writes what is marked, and closes only the steps that cannot be written again.
  void draft_marked();
  void release_down_to(std::size_t most_bytes);
  void restart();
  [[nodiscard]] bool busy() const noexcept;
  [[nodiscard]] std::size_t bytes() const noexcept;

 private:
  /// A series under a worker's name.
  struct Branch {
    std::uint32_t worker;
    std::int64_t step;
    std::unique_ptr<Curve> curve;
  };

  /// Points of a reduction whose only thread has gone back to a closed step. That is a restart if
  /// the thread goes on from there, and a task that lags if it returns to where it was.
  struct Doubt {
    std::vector<Point> points;
    /// When `settle` first saw it, in steady seconds.
    std::optional<double> since = {};
    bool marked = false;
  };

  void note_step(std::int64_t step) noexcept {
    last_added_ = step;
    if (step > front_) {
      before_front_ = std::exchange(front_, step);
    }
  }

  void merge(Point&& point) {
    if (!merger_->add(point)) [[unlikely]] {
      const Trouble trouble{.cause = merger_->cause_of(point.step)};
      take_late(Point(std::move(point)), trouble);
    }
  }

  [[nodiscard]] const TagOptions& options() const noexcept { return series_.options; }
  Share* make_share(const std::string& suffix) const;
  void route(Point point, bool shared);
  void accept(Point point, bool shared);
  void start_pooling();
  void keep_values(Point& point);
  void rewind();
  [[nodiscard]] bool returns_to_front(const Doubt& doubt, std::int64_t step) const noexcept;
  void end_doubt(bool restarted);
  void start_merging();
  void take_released(const Point& point);
  void take_late(const Point& point, Trouble trouble);
  void write(const Point& point);
  Curve& branch_for(const Point& point);

  template <class Visit>
  void for_each_own_curve(Visit visit) const {
    if (options().per_thread) {
      for (const auto& [name, branches] : branches_) {
        for (const Branch& branch : branches) {
          visit(*branch.curve);
        }
      }
    }
  }

  const CurveContext& context_;
  Declaration series_;
  OnTrouble on_trouble_;
  Share* share_;
  EventSink& sink_;
  PointWriter writer_;
  std::unique_ptr<Merger> merger_;
  /// Whether a point that does not go back needs nothing but the merger.
  bool only_merges_ = false;
  /// Whether it has written values of a pool since it last started.
  bool has_raw_values_ = false;
  /// Whether `restart` is releasing the points, so that no more can come for them.
  bool ending_ = false;
  std::optional<std::int64_t> written_;

  // These are kept while the tag has one worker.
  std::int64_t last_added_ = lowest_step;
  /// The highest step, and the one that was the highest before it.
  std::int64_t front_ = lowest_step;
  std::int64_t before_front_ = lowest_step;
  /// Whether the worker has gone back without a restart, as a thread with several tasks does.
  bool went_back_ = false;
  /// Whether one of those tasks has been late, so that going back is no restart any more.
  bool has_tasks_ = false;
  std::unique_ptr<Doubt> doubt_;

  /// By the worker's name.
  std::map<std::string, std::vector<Branch>> branches_;
};

}  // namespace ringscribe::detail
