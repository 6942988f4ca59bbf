#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "output/run_upload.hpp"
#include "route/router.hpp"
#include "route/sampler.hpp"
#include "threads/timer.hpp"

namespace ringscribe::detail {

/// Asks the samplers on a timer, and logs what they find under `system/`, as the values of one more
/// worker. So a job combines them as it does any others. Only its writer's strand uses it.
class SystemMonitor {
 public:
  /// `upload` is null unless the run goes to a store.
  SystemMonitor(WriterState& writer, Router& router, const RunUpload* upload,
                const Services& services);

  /// Starts, or goes on at this interval.
  void sample_every(double seconds);
  /// Logs what has come, and ends for good.
  void stop();

 private:
  void count_from(double first);
  void start_samplers();
  void ask();
  [[nodiscard]] double next_beat_after(double now) const;
  void take_samples();
  void sample_progress(const ClockSample& now);
  void log_samples();
  const Series* series_of(const std::string& name);

  WriterState& writer_;
  Router& router_;
  /// Null once it is known when the run began.
  const RunUpload* awaited_;
  Origin origin_;
  Timer beat_;
  Timer arrivals_;
  std::deque<Sampler> samplers_;
  /// Those that have not been logged yet.
  std::vector<Sampler::Sample> samples_;
  /// By name. Null if the program has that tag.
  std::unordered_map<std::string, const Series*> series_;
  double interval_ = 1;
  /// The Unix time at which the run's first life began.
  double first_ = never;
  /// In steady seconds: when the run's first life began, and the earliest time that may be logged.
  double began_ = 0;
  double logs_from_ = -never;
  /// The training step at the last look. The steady seconds of that look, and of the step's start.
  std::optional<std::int64_t> step_;
  double looked_at_ = steady_seconds();
  double step_began_ = 0;
  double seconds_per_step_ = 0;
  bool stopped_ = false;
};

}  // namespace ringscribe::detail
