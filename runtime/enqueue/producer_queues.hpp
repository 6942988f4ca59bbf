#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "enqueue/payload_pool.hpp"
#include "enqueue/producer_ring.hpp"
#include "enqueue/worker_table.hpp"
#include "os/process.hpp"
#include "os/wakeup.hpp"
#include "ringscribe/options.hpp"

namespace ringscribe::detail {

/// A runtime as its producers see it. Thread-safe.
class ProducerQueues {
 public:
  explicit ProducerQueues(const RuntimeOptions& options)
      : ring_slots_(options.ring_bytes / sizeof(Slot)),
        payloads_(std::make_shared<PayloadPool>(options.payload_bytes, wakeup_)),
        backlog_(std::make_shared<RingBacklog>(
            std::clamp<std::size_t>((std::size_t{256} << 20) / options.ring_bytes, 4, 1024))) {}

  [[nodiscard]] std::size_t ring_slots() const noexcept { return ring_slots_; }
  [[nodiscard]] const std::shared_ptr<const Wakeup>& wakeup() const noexcept { return wakeup_; }
  PayloadPool& payloads() noexcept { return *payloads_; }
  WorkerTable& workers() noexcept { return workers_; }

  /// A number for a new thread or worker. It is never 0 or all ones, which have meanings of their
  /// own.
  std::uint32_t next_serial() noexcept {
    return static_cast<std::uint32_t>(1 + (serials_++ % 0xFFFF'FFFE));
  }

  std::shared_ptr<ProducerRing> add_ring() {
    auto ring = std::make_shared<ProducerRing>(ring_slots_, next_serial(), wakeup_, backlog_);
    const UninterruptedLock lock(mutex_);
    return new_rings_.emplace_back(std::move(ring));
  }

  /// For a ring whose thread is ending. One that was never used need not wait for the executor.
  void retire(const std::shared_ptr<ProducerRing>& ring) {
    const UninterruptedLock lock(mutex_);
    if (ring->used() || std::erase(new_rings_, ring) == 0) {
      ring->retire();
    }
  }

  /// The rings added since the last call. For the executor, whose thread takes no signals.
  std::vector<std::shared_ptr<ProducerRing>> take_new_rings() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(new_rings_, {});
  }

  /// Says that some writer has a request. Lock-free.
  void signal_request() noexcept {
    if (!has_requests_.exchange(true, std::memory_order_acq_rel)) {
      wakeup_->signal();
    }
  }

  bool take_request_signal() noexcept {
    return has_requests_.exchange(false, std::memory_order_acq_rel);
  }

 private:
  std::size_t ring_slots_;
  std::shared_ptr<const Wakeup> wakeup_ = std::make_shared<const Wakeup>();
  std::shared_ptr<PayloadPool> payloads_;
  std::shared_ptr<RingBacklog> backlog_;
  /// The two exchanges pair with each other, so the executor sees the writer's request.
  std::atomic<bool> has_requests_{false};
  std::atomic<std::uint64_t> serials_{0};
  WorkerTable workers_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<ProducerRing>> new_rings_;
};

}  // namespace ringscribe::detail
