#include "enqueue/producer_ring.hpp"

#include <algorithm>
#include <utility>

#include "enqueue/payload.hpp"

namespace ringscribe::detail {

ProducerRing::ProducerRing(std::size_t slots, std::uint32_t number,
                           std::shared_ptr<const Wakeup> wakeup)
    : Ring(slots, number), capacity_(slots), wakeup_(std::move(wakeup)) {
  // One lap touches every page now, rather than in the middle of a timed loop.
  while (queue.push(Slot{})) {
  }
  queue.reset();
}

ProducerRing::~ProducerRing() { queue.consume_all(discard_slot); }

bool ProducerRing::renew(std::size_t slots, bool wait) {
  std::size_t room = queue.write_available();
  if (room > capacity_ / 2) {
    signalled_ = false;
  } else if (!signalled_ || (room < slots && wait)) {
    signalled_ = true;
    wakeup_->signal();
  }
  if (room < slots) {
    if (!wait) {
      return false;
    }
    std::unique_lock lock(mutex_);
    room_.wait(lock, [&] { return (room = queue.write_available()) >= slots; });
  }
  // Coming back each quarter of a ring is how a filling ring is noticed.
  credit = std::max(slots, std::min(room, capacity_ / 4));
  return true;
}

void ProducerRing::set_name(std::string name) {
  const std::scoped_lock lock(mutex_);
  new_name_ = std::move(name);
}

std::optional<std::string> ProducerRing::take_name() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(new_name_, std::nullopt);
}

void ProducerRing::retire() noexcept {
  retired_.store(true, std::memory_order_release);
  wakeup_->signal();
}

void ProducerRing::wake_producer() {
  // With the lock taken once, the producer has either seen the room or begun to wait.
  {
    const std::scoped_lock lock(mutex_);
  }
  room_.notify_one();
}

}  // namespace ringscribe::detail
