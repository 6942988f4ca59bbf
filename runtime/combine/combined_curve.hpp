#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "combine/outlet.hpp"
#include "combine/rate_sum.hpp"
#include "combine/source.hpp"
#include "combine/worker_count.hpp"
#include "order/merger.hpp"
#include "order/point_writer.hpp"

namespace ringscribe::detail {

/// Whether values that were recorded with the one can be part of a curve with the other.
bool combine_alike(const Declaration& one, const Declaration& other) noexcept;

/// One tag of a whole job. It merges and reduces the values of processes as a `Curve` does those of
/// threads, with the same `Merger`. What the merger takes for steps are the values' keys.
class CombinedCurve {
 public:
  /// A tag with no reduction and no window takes the mean of each step.
  CombinedCurve(Declaration series, bool exact, Outlet& outlet, WorkerCount& count);
  CombinedCurve(const CombinedCurve&) = delete;
  CombinedCurve& operator=(const CombinedCurve&) = delete;
  ~CombinedCurve() = default;

  /// Whether a value that was recorded with these options can be part of it.
  [[nodiscard]] bool takes(const Contributed& value) const noexcept;

  struct Worker {
    std::uint32_t id = 0;
    /// For `/argmax`.
    std::int64_t number = 0;
    /// Whether this is its first value with the key.
    bool first_at_key = true;
  };
  /// Returns false if the value is too late.
  bool add(const Contributed& value, const Worker& worker);

  Merger& merger() noexcept { return merger_; }
  /// Call it after the merger has released points. A window waits `wait` seconds to be written.
  void write_windows(double now, double wait);
  /// Writes all that is held.
  void write_all();
  [[nodiscard]] bool busy() const noexcept;

 private:
  [[nodiscard]] const TagOptions& options() const noexcept { return series_.options; }
  void set_number(Point& point, const Contributed& value, std::int64_t number) const;
  [[nodiscard]] std::unique_ptr<Attachment> histogram_of(const Contributed& value) const;
  void take_released(const Point& point);
  void write(const Point& point);
  void note_workers(const Point& point, std::int64_t step);
  void commit();

  Declaration series_;
  Outlet& outlet_;
  WorkerCount& count_;
  /// Whether any worker has had many values of one step.
  bool pooled_;
  PointWriter writer_;
  Merger merger_;
  std::optional<RateSum> rates_;
  /// Of the points that the next event stands for.
  std::vector<WorkerCount::Count> counts_;
  std::uint32_t most_workers_ = 0;
  bool told_of_rewrite_ = false;
};

}  // namespace ringscribe::detail
