#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "os/waiting.hpp"
#include "os/wakeup.hpp"
#include "threads/thread_starter.hpp"

namespace ringscribe::detail {

/// Prints a runtime's lines on stdout, from a bounded queue and on a thread of its own. A pager
/// that is paused, or a pipe that nobody reads, stops only that thread.
class Console {
 public:
  static constexpr std::size_t most_bytes = std::size_t{16} << 20;

  /// `wakeup` is the executor's.
  Console(std::shared_ptr<const Wakeup> wakeup, ThreadStarter& starter);
  /// Prints what is left, however long that takes.
  ~Console();
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;

  // Only the executor's thread uses these four.

  /// Queues a line with its line break. False if it is left out, because the queue is full.
  bool print(std::string_view line);
  /// The place in the output that the lines so far reach.
  [[nodiscard]] std::uint64_t end() const noexcept { return queued_.load(); }
  /// Calls `then` once the output has reached `place`, or stdout has stalled.
  void after(std::uint64_t place, std::function<void()> then);
  /// Makes the calls of `after` that are due.
  void poll();

  /// Waits until all lines so far are printed, or stdout has taken nothing for 10 s. Returns
  /// whether they are printed. Any thread.
  bool wait();
  /// Makes `wait` give up after 1 s, for a program that closes with a timeout.
  void limit_waits() noexcept { patient_.store(false); }

 private:
  struct Waiter {
    std::uint64_t place;
    std::function<void()> then;
  };

  void run();
  void print_in_pieces(std::string_view text);
  /// Whether stdout has taken nothing for so long. It means something only while lines wait.
  [[nodiscard]] bool stalled(double seconds) const noexcept;

  std::shared_ptr<const Wakeup> wakeup_;
  std::vector<Waiter> waiters_;

  // These atomics are sequentially consistent. So either the executor sees new progress, or the
  // printing thread sees that it is awaited.
  std::atomic<std::uint64_t> queued_{0};
  std::atomic<std::uint64_t> printed_{0};
  /// When stdout last took something, or the queue stopped being empty, in steady seconds.
  std::atomic<double> progressed_{0};
  std::atomic<bool> awaited_{false};
  std::atomic<bool> patient_{true};
  Notifier progress_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::string pending_;
  /// The lines that were left out after those of `pending_`.
  std::uint64_t left_out_ = 0;
  bool ending_ = false;
  std::thread thread_;
};

}  // namespace ringscribe::detail
