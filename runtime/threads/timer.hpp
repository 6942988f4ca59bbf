#pragma once

#include <boost/asio/steady_timer.hpp>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "os/clock.hpp"
#include "threads/pool.hpp"

namespace ringscribe::detail {

/// Calls one function on a strand when it is due, and never after its own destruction. Only that
/// strand may set or destroy it. Times are steady seconds.
class Timer {
 public:
  Timer(const Strand& strand, std::function<void()> on_time);
  ~Timer();
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;

  /// Takes the place of the time that was set. It may be `never`.
  void at(double time);
  /// The same, unless an earlier time is set.
  void by(double time) {
    if (time < due_) {
      at(time);
    }
  }
  /// Gives a function that makes it due at once. Any thread may call that, even after the runtime
  /// has ended.
  [[nodiscard]] std::function<void()> trigger() const;

 private:
  struct Link {
    std::mutex mutex;
    /// Absent once the timer is gone. Only the strand changes it, under the mutex.
    std::optional<Strand> strand;
  };

  std::shared_ptr<Link> link_;
  Strand strand_;
  std::function<void()> on_time_;
  asio::steady_timer timer_;
  double due_ = never;
};

/// Calls `then` on the strand after that many seconds.
void after(const Strand& strand, double seconds, std::function<void()> then);

/// The time after a period, or a little before, so that many writers share their wake-ups.
double next_beat(double now, double period) noexcept;

}  // namespace ringscribe::detail
