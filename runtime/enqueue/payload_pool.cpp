#include "enqueue/payload_pool.hpp"

#include <bit>
#include <new>
#include <utility>

#include "enqueue/backlog.hpp"
#include "os/process.hpp"

namespace ringscribe::detail {
namespace {

/// malloc already reuses smaller blocks without going to the kernel.
constexpr std::size_t smallest_pooled = std::size_t{64} << 10;
/// About what a payload and its job take, so that tiny payloads are bounded too.
constexpr std::size_t overhead = 1024;

/// Rounds up by at most an eighth, so that arrays of nearly one size share buffers.
std::size_t size_class(std::size_t bytes) noexcept {
  if (bytes < smallest_pooled) {
    return bytes;
  }
  const std::size_t unit = std::bit_floor(bytes) / 8;
  return (bytes + unit - 1) / unit * unit;
}

}  // namespace

PayloadPool::Lease::~Lease() {
  if (pool_) {
    pool_->give_back(*this);
  }
}

PayloadPool::PayloadPool(std::size_t budget, std::shared_ptr<const Wakeup> wakeup)
    : budget_(budget), wakeup_(std::move(wakeup)) {}

PayloadPool::Lease PayloadPool::lease(std::shared_ptr<Share> share, std::size_t buffer_bytes,
                                      std::size_t other_bytes, bool wait) {
  Lease lease;
  lease.share_ = std::move(share);
  lease.buffer_bytes_ = size_class(buffer_bytes);
  lease.charge_ = lease.buffer_bytes_ + other_bytes + overhead;
  const std::uint64_t turn = next_turn_.fetch_add(1, std::memory_order_relaxed);
  if (!grant(lease, turn)) {
    wakeup_->signal();
    if (!wait) {
      return lease;
    }
    wait_until(never, [&](double seconds) { return wait_for_grant(lease, turn, seconds); });
  }

  if (!lease.buffer_) {
    lease.buffer_.reset(new std::byte[lease.buffer_bytes_]);
  }
  return lease;
}

bool PayloadPool::grant(Lease& lease, std::uint64_t turn) {
  decltype(spare_) evicted;  // Freed after the lock is released.
  const UninterruptedLock lock(mutex_);
  Share& share = *lease.share_;
  const std::size_t most = fair_share(budget_, leased_ - share.leased);
  if ((!share.waiting.empty() && *share.waiting.begin() < turn) ||
      (share.leased != 0 ? share.leased + lease.charge_ > most : most == 0)) {
    return false;
  }
  share.leased += lease.charge_;
  leased_ += lease.charge_;
  lease.pool_ = shared_from_this();
  if (auto node = spare_.extract(lease.buffer_bytes_)) {
    spare_bytes_ -= node.key();
    lease.buffer_ = std::move(node.mapped());
  }
  while (!spare_.empty() && leased_ + spare_bytes_ > budget_) {
    spare_bytes_ -= evicted.insert(spare_.extract(spare_.begin()))->first;
  }
  return true;
}

bool PayloadPool::wait_for_grant(Lease& lease, std::uint64_t turn, double seconds) {
  // Out of the line between waits, when the caller may be interrupted or may record again.
  {
    const UninterruptedLock lock(mutex_);
    lease.share_->waiting.insert(turn);
    ++waiters_;
  }

  const bool granted = room_.wait_for(seconds, [&] { return grant(lease, turn); });
  const UninterruptedLock lock(mutex_);
  lease.share_->waiting.erase(turn);
  --waiters_;
  room_.notify_all();
  return granted;
}

void PayloadPool::wake_if_filling() {
  const UninterruptedLock lock(mutex_);
  if (leased_ > budget_ / 4 || waiters_ != 0) {
    wakeup_->signal();
  }
}

void PayloadPool::give_back(Lease& lease) noexcept {
  const UninterruptedLock lock(mutex_);
  lease.share_->leased -= lease.charge_;
  leased_ -= lease.charge_;
  const std::size_t bytes = lease.buffer_bytes_;
  if (lease.buffer_ && bytes >= smallest_pooled && leased_ + spare_bytes_ + bytes <= budget_) {
    try {
      spare_.emplace(bytes, std::move(lease.buffer_));
      spare_bytes_ += bytes;
    } catch (const std::bad_alloc&) {
      lease.buffer_.reset();
    }
  }
  room_.notify_all();
}

}  // namespace ringscribe::detail
