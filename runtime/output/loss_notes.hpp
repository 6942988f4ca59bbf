#pragma once

#include <cstdint>

#include "curve/event_sink.hpp"
#include "ringscribe/stats.hpp"

namespace ringscribe::detail {

/// Writes a writer's totals of lost calls into its run, as `ringscribe/dropped` and
/// `ringscribe/failed`, so that a gap in a curve is explained. A total is written when it has
/// grown.
class LossNotes {
 public:
  /// `step` is the one that the run has reached. `failed_closes` counts the failures that may have
  /// lost earlier notes.
  void write(EventSink& sink, const Stats& stats, std::uint64_t failed_closes, std::int64_t step,
             double wall_time);

 private:
  std::uint64_t dropped_ = 0;
  std::uint64_t failed_ = 0;
  std::uint64_t written_ = 0;
  std::uint64_t failed_closes_ = 0;
  /// Notes never go back, or they would erase each other.
  std::int64_t least_step_ = lowest_step;
};

}  // namespace ringscribe::detail
