#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>

#include "os/clock.hpp"

namespace ringscribe::detail {

/// What rate meters have counted since their last record. The atomics are relaxed: what a record
/// misses is in the next one. Times are steady seconds.
struct RateCount {
  /// Takes the items as a rate over the time until `end`. Call it under `recording`.
  double take_rate(double end) noexcept {
    const double seconds = end - since.exchange(end, std::memory_order_relaxed);
    return static_cast<double>(items.exchange(0, std::memory_order_relaxed)) / seconds;
  }

  /// Whether the runtime may make a record that no call has asked for.
  [[nodiscard]] bool wants_records() const noexcept {
    return latest_add.load(std::memory_order_relaxed) != never &&
           has_step.load(std::memory_order_relaxed) && !muted.load(std::memory_order_relaxed);
  }

  std::atomic<std::uint64_t> items{0};
  /// Written under `recording`.
  std::atomic<double> since{steady_seconds()};
  /// `never` before the first call and after the last meter.
  std::atomic<double> latest_add{never};
  /// The longest time between two calls, from the one that last recorded on.
  std::atomic<double> gap{0};
  /// That of the latest call whose step is known.
  std::atomic<std::int64_t> step{0};
  std::atomic<bool> has_step{false};
  /// Whether the rules are against the latest call, whatever its step.
  std::atomic<bool> muted{false};
  /// The meters that live.
  std::atomic<std::int64_t> meters{0};

  /// Only ever tried.
  std::mutex recording;
  /// Under `recording`: the step of the latest record of any items.
  std::optional<std::int64_t> shown_step;
};

}  // namespace ringscribe::detail
