#include "enqueue/producer_ring.hpp"

#include <algorithm>
#include <utility>

#include "enqueue/payload.hpp"

namespace ringscribe::detail {

ProducerRing::ProducerRing(std::size_t slots, std::uint32_t number,
                           std::shared_ptr<const Wakeup> wakeup,
                           std::shared_ptr<RingBacklog> backlog)
    : Ring(slots, number),
      capacity_(slots),
      wakeup_(std::move(wakeup)),
      backlog_(std::move(backlog)) {
  // One lap touches every page now, rather than in the middle of a timed loop. Threads that come
  // and go faster than the executor follows them are better off without, and so are a thousand
  // threads, whose rings would take a gigabyte however little they record.
  if (backlog_->all_rings.fetch_add(1, std::memory_order_relaxed) < backlog_->most_touched &&
      backlog_->rings.load(std::memory_order_relaxed) < 4) {
    while (queue.push(Slot{})) {
    }
    queue.reset();
  }
}

ProducerRing::~ProducerRing() {
  SlotDiscarder discard = std::ranges::for_each(unfinished_, SlotDiscarder()).fun;
  queue.consume_all(discard);
  take_name();
  backlog_->all_rings.fetch_sub(1, std::memory_order_relaxed);
  if (retired()) {
    backlog_->rings.fetch_sub(1, std::memory_order_relaxed);
    backlog_->shrunk.notify_all();
  }
}

bool ProducerRing::pass_backlog(bool wait) {
  const auto short_enough = [this] {
    return backlog_->rings.load(std::memory_order_relaxed) < backlog_->limit;
  };
  used_ = short_enough() || (wait && wait_until(never, [&](double seconds) {
                               return backlog_->shrunk.wait_for(seconds, short_enough);
                             }));
  return used_;
}

bool ProducerRing::renew(std::size_t slots, bool wait) {
  if (!used_ && !pass_backlog(wait)) {
    return false;
  }
  half = capacity_ / 2;
  // A loop, because code that ran during a wait may have recorded.
  for (;;) {
    const std::size_t room = queue.write_available();
    if (room > capacity_ / 2) {
      signalled = false;
    } else if (!signalled || (room < slots && wait)) {
      signalled = true;
      wakeup_->signal();
    }
    if (room >= slots) {
      // Coming back each quarter of a ring is how a filling ring is noticed.
      credit = std::max(slots, std::min(room, capacity_ / 4));
      return true;
    }
    if (!wait) {
      return false;
    }
    wait_until(never, [this, slots](double seconds) {
      return room_.wait_for(seconds, [&] { return queue.write_available() >= slots; });
    });
  }
}

void ProducerRing::set_name(std::string name) {
  delete new_name_.exchange(new std::string(std::move(name)), std::memory_order_acq_rel);
}

std::unique_ptr<std::string> ProducerRing::take_name() noexcept {
  return std::unique_ptr<std::string>(new_name_.exchange(nullptr, std::memory_order_acq_rel));
}

void ProducerRing::retire() noexcept {
  backlog_->rings.fetch_add(1, std::memory_order_relaxed);
  retired_.store(true, std::memory_order_release);
  wakeup_->signal();
}

}  // namespace ringscribe::detail
