#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "enqueue/series_table.hpp"
#include "enqueue/tallies.hpp"
#include "enqueue/thread_key.hpp"

namespace ringscribe::detail {

/// What a series of `Kind::distribution` has besides.
struct DistributionState {
  explicit DistributionState(double expected_interval)
      : tallies(std::make_shared<Tallies>(expected_interval)) {}

  ThreadKey key;
  /// Shared with the threads that count into them.
  std::shared_ptr<Tallies> tallies;
};

/// Tells the executor of the series whose points it must make by the clock, because no slot will
/// come for them: distributions, and those of rate meters. Thread-safe.
class WatchList {
 public:
  /// The series' distribution, which begins at the first call. Then the executor must be asked to
  /// look.
  DistributionState& distribution_of(Series& series);
  /// They live as long as the writer.
  std::vector<const DistributionState*> distributions();
  void add_rate(Series& series);

  /// The series that are new. With `last`, later distributions are closed from the start.
  std::vector<Series*> take(bool last);

 private:
  std::mutex mutex_;
  std::vector<Series*> new_;
  std::vector<std::unique_ptr<DistributionState>> distributions_;
  bool closed_ = false;
};

}  // namespace ringscribe::detail
