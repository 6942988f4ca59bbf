#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <mutex>

#include "os/waiting.hpp"
#include "ringscribe/detail/hot_path.hpp"

namespace ringscribe::detail {

/// How much of a shared buffer one writer may hold. Alone it gets `budget`, and all together get
/// twice that. Each takes at most half of what the others leave, so none can spend it all.
inline std::size_t fair_share(std::size_t budget, std::size_t of_others) noexcept {
  return budget - std::min(budget, of_others / 2);
}

/// Counts the memory of a writer's calls that have left the rings and wait for its strand. A ring
/// serves all writers and is always drained, so it is the writer that makes its own callers wait.
///
/// While the strand keeps up, little may wait, since a kill would lose it. While it stalls, the
/// writer's fair share may.
class Backlog {
 public:
  explicit Backlog(WriterHead& writer) : writer_(writer) {}

  // For the runtime's threads. `all` counts the bytes of all its writers, and orders nothing.
  void add(std::size_t bytes, std::atomic<std::size_t>& all);
  void remove(std::size_t bytes, std::atomic<std::size_t>& all);

  [[nodiscard]] bool full() const noexcept {
    return (writer_.detours.load(std::memory_order_relaxed) & WriterHead::is_crowded) != 0;
  }
  /// Waits until it is not full, or the writer is closed.
  void wait_for_room();

 private:
  /// Under the mutex.
  void review(std::size_t all, double now);

  WriterHead& writer_;
  Notifier room_;
  std::mutex mutex_;
  std::size_t bytes_ = 0;
  /// What is left of the bytes that a stall has piled up.
  std::size_t stalled_bytes_ = 0;
  /// When the strand last took something or had nothing to take, in steady seconds.
  double progressed_ = 0;
};

}  // namespace ringscribe::detail
