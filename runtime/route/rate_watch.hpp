#pragma once

#include <vector>

#include "route/value_logger.hpp"
#include "threads/timer.hpp"

namespace ringscribe::detail {

/// Makes the records of rate meters that no call will make: those of a stall, and that of a run
/// that ends within its first interval. Only its writer's strand uses it.
class RateWatch {
 public:
  RateWatch(ValueLogger& logger, const Strand& strand)
      : logger_(logger), timer_(strand, [this] { show_stalls(); }) {}

  void add(Series& series) {
    watched_.push_back(&series);
    timer_.by(0);
  }
  /// Forgets the steps so far, since the run goes on from an earlier one.
  void restart();
  void close();

 private:
  void show_stalls();
  void show_stall(Series& series, double now);
  /// Records the rate until `end`, which is in steady seconds.
  void record(Series& series, double end);

  ValueLogger& logger_;
  Timer timer_;
  std::vector<Series*> watched_;
};

}  // namespace ringscribe::detail
