#pragma once

#include <algorithm>
#include <cstdint>
#include <random>

#include "os/clock.hpp"

namespace ringscribe::detail {

/// When a writer's uploader runs. It reads no clock: all times are the caller's, in seconds.
class UploadSchedule {
 public:
  /// Flushes that nobody waits for start a round this often at most.
  static constexpr double flush_pace = 1;

  /// `seed` keeps the ranks of a job from retrying in step.
  UploadSchedule(double interval, std::uint32_t seed) : interval_(interval), random_(seed) {}

  /// When the next round is due. `hurry` is the longest pause after a failure if someone waits.
  [[nodiscard]] double due(double hurry = never) const noexcept {
    constexpr double longest_pause_after_flush = 4;
    if (urgent_) {
      return -never;
    }
    if (backoff_ != 0) {
      return failed_at_ + std::min({pause_, hurry, owes_ ? longest_pause_after_flush : never});
    }
    if (has_backlog_ || hurry != never) {
      return -never;
    }
    return tail_sent_ + std::min(interval_, flushed_ ? flush_pace : never);
  }

  /// Has the next round start at once, unless the store is failing.
  void note_backlog() noexcept { has_backlog_ = true; }

  /// Has the next round send the live file, and start soon.
  void note_flush() noexcept { flushed_ = owes_ = true; }
  /// Has the next round start at once, even if the store is failing.
  void note_urgency() noexcept { urgent_ = true; }
  [[nodiscard]] bool is_urgent() const noexcept { return urgent_; }

  /// Returns whether the round that starts now is to send the live file too.
  bool start(double now, bool awaited) noexcept {
    const bool with_tail = awaited || flushed_ || backoff_ != 0 || now >= tail_sent_ + interval_;
    tail_sent_ = with_tail ? now : tail_sent_;
    has_backlog_ = flushed_ = urgent_ = false;
    return with_tail;
  }

  void succeed() noexcept {
    backoff_ = 0;
    owes_ = flushed_;
  }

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
  double tail_sent_ = -never;
  bool has_backlog_ = false;
  /// Whether there was a flush since the last round began, and since the last that succeeded did.
  bool flushed_ = false;
  bool owes_ = false;
  bool urgent_ = false;
  /// 0 unless the last round failed.
  double backoff_ = 0;
  double pause_ = 0;
  double failed_at_ = 0;
};

}  // namespace ringscribe::detail
