#pragma once

#include <algorithm>
#include <cstdint>
#include <random>

#include "os/clock.hpp"

namespace ringscribe::detail {

/// When a writer's uploader runs. It reads no clock: all times are the caller's, in seconds.
class UploadSchedule {
 public:
  /// `seed` keeps the ranks of a job from retrying in step.
  UploadSchedule(double interval, std::uint32_t seed) : interval_(interval), random_(seed) {}

  /// When the next round is due. `hurry` is the longest pause after a failure if someone waits.
  [[nodiscard]] double due(double hurry = never) const noexcept {
    if (backoff_ != 0) {
      return failed_at_ + std::min(pause_, hurry);
    }
    return has_backlog_ || hurry != never ? -never : tail_due_;
  }

  /// Has the next round start at once, unless the store is failing.
  void note_backlog() noexcept { has_backlog_ = true; }

  /// Returns whether the round that starts now is to send the live file too.
  bool start(double now, bool awaited) noexcept {
    has_backlog_ = false;
    const bool with_tail = awaited || backoff_ != 0 || now >= tail_due_;
    tail_due_ = with_tail ? now + interval_ : tail_due_;
    return with_tail;
  }

  void succeed() noexcept { backoff_ = 0; }

  void fail(double now) {
    constexpr double first_backoff = 0.5;
    constexpr double longest_backoff = 60;
    backoff_ = std::clamp(2 * backoff_, first_backoff, longest_backoff);
    pause_ = std::uniform_real_distribution(backoff_ / 2, backoff_)(random_);
    failed_at_ = now;
  }

 private:
  double interval_;
  std::minstd_rand random_;
  double tail_due_ = -never;
  bool has_backlog_ = false;
  /// 0 unless the last round failed.
  double backoff_ = 0;
  double pause_ = 0;
  double failed_at_ = 0;
};

}  // namespace ringscribe::detail
