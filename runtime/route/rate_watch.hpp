#pragma once

#include <vector>

#include "route/value_logger.hpp"

namespace ringscribe::detail {

/// Makes the records of rate meters that no call will make: those of a stall, and that of a run
/// that ends within its first interval. Only the executor's thread uses it.
class RateWatch {
 public:
  explicit RateWatch(ValueLogger& logger) : logger_(logger) {}

  void add(Series& series) { watched_.push_back(&series); }
  /// Returns when to call again. Both are steady seconds.
  double tick(double now);
  /// Forgets the steps so far, since the run goes on from an earlier one.
  void restart();
  void close();

 private:
  void show_stall(Series& series, double now);
  /// Records the rate until `end`, which is in steady seconds.
  void record(Series& series, double end);

  ValueLogger& logger_;
  std::vector<Series*> watched_;
};

}  // namespace ringscribe::detail
