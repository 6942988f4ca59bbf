#include "enqueue/watch_list.hpp"

#include <utility>

#include "os/process.hpp"

namespace ringscribe::detail {

DistributionState& WatchList::distribution_of(Series& series) {
  // Outside the lock, since a key takes one that a fork holds.
  auto made = std::make_unique<DistributionState>(series.options->expected_interval);
  const UninterruptedLock lock(mutex_);
  if (DistributionState* const known = series.distribution.load(std::memory_order_relaxed)) {
    return *known;
  }
  DistributionState& added = *distributions_.emplace_back(std::move(made));
  if (closed_) {
    added.tallies->swap(true);
  } else {
    new_.push_back(&series);
  }
  series.distribution.store(&added, std::memory_order_release);
  return added;
}

std::vector<const DistributionState*> WatchList::distributions() {
  const UninterruptedLock lock(mutex_);
  std::vector<const DistributionState*> all;
  all.reserve(distributions_.size());
  for (const auto& one : distributions_) {
    all.push_back(one.get());
  }
  return all;
}

void WatchList::add_rate(Series& series) {
  const UninterruptedLock lock(mutex_);
  new_.push_back(&series);
}

std::vector<Series*> WatchList::take(bool last) {
  const UninterruptedLock lock(mutex_);
  closed_ = closed_ || last;
  return std::exchange(new_, {});
}

}  // namespace ringscribe::detail
