#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "os/waiting.hpp"
#include "os/wakeup.hpp"

namespace ringscribe::detail {

/// The byte budget for data that travels beside the rings, and a store of buffers for it: a copy
/// into warm memory is many times faster than one into fresh pages. Thread-safe.
class PayloadPool : public std::enable_shared_from_this<PayloadPool> {
 public:
  using Buffer = std::unique_ptr<std::byte[]>;  // NOLINT(*-avoid-c-arrays): left uninitialized

  /// What one writer has of one pool, whose mutex guards it.
  struct Share {
    std::size_t leased = 0;
    /// The turns of its callers who wait.
    std::set<std::uint64_t> waiting;
  };

  /// A buffer and a part of the budget. Both go back when it is destroyed.
  class Lease {
   public:
    Lease() = default;
    Lease(Lease&&) noexcept = default;
    Lease& operator=(Lease&&) = delete;
    ~Lease();

    explicit operator bool() const noexcept { return pool_ != nullptr; }
    [[nodiscard]] std::byte* data() const noexcept { return buffer_.get(); }

   private:
    friend class PayloadPool;
    std::shared_ptr<PayloadPool> pool_;
    std::shared_ptr<Share> share_;
    Buffer buffer_;
    std::size_t buffer_bytes_ = 0;
    std::size_t charge_ = 0;
  };

  PayloadPool(std::size_t budget, std::shared_ptr<const Wakeup> wakeup);

  /// Leases a buffer of `buffer_bytes`, and charges `other_bytes` for memory held elsewhere. More
  /// than a writer's `fair_share` is granted when it has nothing else out, unless the others have
  /// spent all. Its waiters are served in turn. Empty if there is no room and `wait` is false.
  Lease lease(std::shared_ptr<Share> share, std::size_t buffer_bytes, std::size_t other_bytes,
              bool wait);

  /// Wakes the executor if the budget is filling. Called after a payload is pushed, since only then
  /// can the executor free it.
  void wake_if_filling();

 private:
  /// Grants the lease if it fits, and nobody who came before `turn` is waiting.
  bool grant(Lease& lease, std::uint64_t turn);
  bool wait_for_grant(Lease& lease, std::uint64_t turn, double seconds);
  void give_back(Lease& lease) noexcept;

  std::size_t budget_;
  std::shared_ptr<const Wakeup> wakeup_;
  Notifier room_;
  /// Only a number: it orders nothing.
  std::atomic<std::uint64_t> next_turn_{0};

  std::mutex mutex_;
  std::size_t leased_ = 0;
  std::size_t waiters_ = 0;
  /// By size. With the leases they stay within the budget.
  std::multimap<std::size_t, Buffer> spare_;
  std::size_t spare_bytes_ = 0;
};

}  // namespace ringscribe::detail
