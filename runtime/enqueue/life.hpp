#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>

#include "os/clock.hpp"
#include "os/process_end.hpp"
#include "ringscribe/stats.hpp"

namespace ringscribe::detail {

/// What a writer leaves to one that takes its place in the same life, as a `SummaryWriter` that is
/// used after its close does. Thread-safe.
class Life {
 public:
  [[nodiscard]] std::optional<std::int64_t> highest_step_of(const std::string& tag) const {
    const std::scoped_lock lock(mutex_);
    const auto found = steps_.find(tag);
    return found != steps_.end() ? std::optional(found->second) : std::nullopt;
  }
  void note_step(const std::string& tag, std::int64_t step) {
    const std::scoped_lock lock(mutex_);
    steps_[tag] = step;
  }
  /// Forgets the steps, for a restart. Returns whether there were any.
  bool restart() {
    const std::scoped_lock lock(mutex_);
    return !std::exchange(steps_, {}).empty();
  }

  /// Of its writers that have closed.
  [[nodiscard]] Stats stats() const {
    const std::scoped_lock lock(mutex_);
    return stats_;
  }
  void set_stats(const Stats& stats) {
    const std::scoped_lock lock(mutex_);
    stats_ = stats;
  }

  Failure failure;
  /// In seconds since the Unix epoch.
  const double opened = unix_seconds();

 private:
  mutable std::mutex mutex_;
  Stats stats_;
  std::unordered_map<std::string, std::int64_t> steps_;
};

}  // namespace ringscribe::detail
