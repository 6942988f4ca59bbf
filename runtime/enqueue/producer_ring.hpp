#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "enqueue/ring.hpp"
#include "os/waiting.hpp"
#include "os/wakeup.hpp"

namespace ringscribe::detail {

/// The rings of ended threads that wait to be drained. While the disk stalls, a stream of
/// short-lived threads would pile them up without limit, so past `limit` new rings take nothing.
struct RingBacklog {
  explicit RingBacklog(std::size_t most) : limit(most) {}

  const std::size_t limit;
  /// Only a number: it orders nothing.
  std::atomic<std::size_t> rings{0};
  Notifier shrunk;

  /// All rings that exist, whether their threads have ended or not. It orders nothing either.
  std::atomic<std::size_t> all_rings{0};
  /// Beyond this many, threads must share cores, and wait longer for those than for a page.
  const std::size_t most_touched = std::max(std::thread::hardware_concurrency(), 64U);
};

/// A ring, with what its two ends do when it fills and when its thread ends.
class ProducerRing : public Ring {
 public:
  ProducerRing(std::size_t slots, std::uint32_t number, std::shared_ptr<const Wakeup> wakeup,
               std::shared_ptr<RingBacklog> backlog);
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
  /// Whether it has ever had credit.
  [[nodiscard]] bool used() const noexcept { return used_; }
  /// Says that nothing more will be pushed.
  void retire() noexcept;

  // The executor's end.

  [[nodiscard]] bool retired() const noexcept { return retired_.load(std::memory_order_acquire); }
  /// The thread's name, if it was set since the last call. An empty one is none.
  std::unique_ptr<std::string> take_name() noexcept;
  /// The slots so far of a call whose cargo its thread is still pushing.
  std::vector<Slot>& unfinished() noexcept { return unfinished_; }
  /// Called after popping.
  void wake_producer() noexcept { room_.notify_all(); }

 private:
  bool renew(std::size_t slots, bool wait);
  bool pass_backlog(bool wait);

  std::size_t capacity_;
  std::shared_ptr<const Wakeup> wakeup_;
  std::shared_ptr<RingBacklog> backlog_;
  /// Only the producer uses it.
  bool used_ = false;
  /// The release in `retire` pairs with the acquire in `retired`, which then sees the last push.
  std::atomic<bool> retired_{false};
  Notifier room_;
  std::vector<Slot> unfinished_;
  /// Owning. The exchanges in `set_name` and `take_name` pair with each other.
  std::atomic<std::string*> new_name_{nullptr};
};

}  // namespace ringscribe::detail
