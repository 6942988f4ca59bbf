#pragma once

#include <chrono>
#include <cstdint>
#include <memory>

#include "ringscribe/detail/export.hpp"
#include "ringscribe/series.hpp"

namespace ringscribe {
namespace detail {
struct RateCount;
}

/// Records its own lifetime in seconds. The series must outlive it.
class ScopedTimer {
 public:
  template <detail::StepNumber N>
  [[nodiscard]] ScopedTimer(const ScalarSeries& series, const N& step) noexcept
      : series_(series), step_(static_cast<std::int64_t>(step)) {}
  template <class N>
  ScopedTimer(ScalarSeries&& temporary, const N& step) = delete;

  ~ScopedTimer() { series_.record(seconds(), step_); }
  ScopedTimer(const ScopedTimer&) = delete;
  ScopedTimer& operator=(const ScopedTimer&) = delete;

  [[nodiscard]] double seconds() const noexcept {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  const ScalarSeries& series_;
  std::int64_t step_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Records items a second. Threads may share one, and none waits for another. Several meters on one
/// series record their total, and so do those of a job's processes, unless the
/// series has options other than `Reduce::sum`. On such a series, a stall is not shown either.
/// Elsewhere the runtime records 0 for each interval of one. A meter that has recorded nothing by
/// its end, or by the writer's, records its rate then.
class RINGSCRIBE_API RateMeter {
 public:
  /// Starts measuring now. Throws `std::invalid_argument` for a negative interval.
  explicit RateMeter(const ScalarSeries& series,
                     std::chrono::duration<double> interval = std::chrono::seconds(1));
  ~RateMeter();
  RateMeter(const RateMeter&) = delete;
  RateMeter& operator=(const RateMeter&) = delete;

  /// Counts items. Once `interval` has passed since the last record, it records the rate since
  /// then, and returns true. Items that a rule keeps off count towards the next record.
  bool add(std::uint64_t items, const Step& step = {});

 private:
  ScalarSeries series_;
  double interval_;
  /// Null if it counts with the other meters of its series.
  std::unique_ptr<detail::RateCount> own_;
  detail::RateCount* count_;
};

}  // namespace ringscribe
