#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "route/router.hpp"
#include "route/sampler.hpp"
#include "threads/timer.hpp"

namespace ringscribe::detail {

/// Asks the samplers on a timer, and logs what they find under `system/`, as the values of one more
/// worker. So a job combines them as it does any others. Only its writer's strand uses it.
class SystemMonitor {
 public:
  SystemMonitor(WriterState& writer, Router& router, const Services& services);

  /// Starts, or goes on at this interval.
  void sample_every(double seconds);
  /// Logs what has come, and ends for good.
  void stop();

 private:
  void start_samplers();
  void ask();
  [[nodiscard]] double next_beat_after(double now) const;
  void take_samples();
  void log_progress(const ClockSample& now);
  void log(const std::string& name, double value, const ClockSample& when);

  WriterState& writer_;
  Router& router_;
  Origin origin_;
  Timer beat_;
  Timer arrivals_;
  std::deque<Sampler> samplers_;
  double interval_ = 1;
  /// In steady seconds: when the run's first life began, and the earliest time that may be logged.
  double began_ = 0;
  double logs_from_ = -never;
  /// The training step at the last look that saw it change, and when that was.
  std::optional<std::int64_t> step_;
  double step_seen_ = 0;
  double seconds_per_step_ = 0;
  bool stopped_ = false;
};

}  // namespace ringscribe::detail
