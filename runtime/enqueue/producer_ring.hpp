#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "os/wakeup.hpp"
#include "ringscribe/detail/hot_path.hpp"

namespace ringscribe::detail {

/// A ring, with what its two ends do when it fills and when its thread ends.
class ProducerRing : public Ring {
 public:
  ProducerRing(std::size_t slots, std::uint32_t number, std::shared_ptr<const Wakeup> wakeup);
  /// Frees the payloads of slots that were never drained.
  ~ProducerRing();
  ProducerRing(const ProducerRing&) = delete;
  ProducerRing& operator=(const ProducerRing&) = delete;

  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }

  // The producer's end.

  /// Gets credit for `slots` pushes, at most half the capacity. False if the ring is too full and
  /// `wait` is false.
  bool reserve(std::size_t slots, bool wait) { return credit >= slots || renew(slots, wait); }
  void set_name(std::string name);
  /// Says that nothing more will be pushed.
  void retire() noexcept;

  // The executor's end.

  [[nodiscard]] bool retired() const noexcept { return retired_.load(std::memory_order_acquire); }
  /// The thread's name, if it was set since the last call. An empty one is none.
  std::optional<std::string> take_name();
  /// Called after popping.
  void wake_producer();

 private:
  bool renew(std::size_t slots, bool wait);

  std::size_t capacity_;
  std::shared_ptr<const Wakeup> wakeup_;
  /// Whether this fill has woken the executor. Only the producer uses it.
  bool signalled_ = false;
  /// The release in `retire` pairs with the acquire in `retired`, which then sees the last push.
  std::atomic<bool> retired_{false};
  std::mutex mutex_;
  std::condition_variable room_;
  std::optional<std::string> new_name_;
};

}  // namespace ringscribe::detail
