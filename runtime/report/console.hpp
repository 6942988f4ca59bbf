#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "os/waiting.hpp"

namespace ringscribe::detail {

class Pool;

/// Prints a runtime's lines on stdout, from a bounded queue and on a thread of its own. A pager
/// that is paused, or a pipe that nobody reads, stops only that thread. Thread-safe. It must be
/// owned by a `shared_ptr`.
class Console : public std::enable_shared_from_this<Console> {
 public:
  static constexpr std::size_t most_bytes = std::size_t{16} << 20;

  /// `printer` has one thread.
  explicit Console(Pool& printer) : printer_(printer) {}

  /// Queues a line with its line break. False if it is left out, because the queue is full.
  bool print(std::string_view line);
  /// The place in the output that the lines so far reach.
  [[nodiscard]] std::uint64_t end() const noexcept { return queued_.load(); }
  [[nodiscard]] bool has_reached(std::uint64_t place) const noexcept { return printed_ >= place; }
  /// Has `then` called on any thread, once the output has reached `place`.
  void on_reaching(std::uint64_t place, std::function<void()> then);
  /// When stdout last took something, or the queue stopped being empty, in steady seconds.
  [[nodiscard]] double progressed() const noexcept { return progressed_.load(); }

  /// Waits until all lines so far are printed, or stdout has taken nothing for 10 s. Returns
  /// whether they are printed.
  bool wait();
  /// Makes `wait` give up after 1 s, for a program that closes with a timeout.
  void limit_waits() noexcept { patient_.store(false); }

 private:
  void print_pending();
  void tell_of_progress();

  Pool& printer_;
  // These atomics are sequentially consistent.
  std::atomic<std::uint64_t> queued_{0};
  std::atomic<std::uint64_t> printed_{0};
  std::atomic<double> progressed_{0};
  std::atomic<bool> patient_{true};
  Notifier progress_;

  std::mutex mutex_;
  std::string pending_;
  /// The lines that were left out after those of `pending_`.
  std::uint64_t left_out_ = 0;
  std::multimap<std::uint64_t, std::function<void()>> waiters_;
};

}  // namespace ringscribe::detail
