#include "executor/delivery.hpp"

#include <algorithm>
#include <bit>
#include <new>
#include <utility>

#include "enqueue/payload.hpp"

namespace ringscribe::detail {

std::vector<Slot> DeliveryBuffers::take() {
  std::vector<Slot> buffer;
  if (const std::scoped_lock lock(mutex_); !spare_.empty()) {
    buffer = std::move(spare_.back());
    spare_.pop_back();
  }
  buffer.reserve(slots);
  return buffer;
}

void DeliveryBuffers::give_back(std::vector<Slot> buffer) noexcept {
  constexpr std::size_t most_spare = 32;
  const std::scoped_lock lock(mutex_);
  if (buffer.capacity() >= slots && spare_.size() < most_spare) {
    buffer.clear();
    try {
      spare_.push_back(std::move(buffer));
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it is then freed
    }
  }
}

Delivery::~Delivery() {
  std::ranges::for_each(std::span(slots_).subspan(next_), SlotDiscarder());
  buffers_.give_back(std::move(slots_));
  if (counted_bytes_ != 0) {
    writer_.backlog.remove(counted_bytes_, buffers_.waiting_bytes);
  }
}

std::size_t Delivery::add(std::span<const Slot> slots, Origin origin, const StampClock& clock,
                          double& last) {
  const SlotHeader first = slots.front().header;
  const bool has_cargo = first.kind() == SlotKind::cargo;
  const std::size_t most = has_cargo ? 0 : std::min(slots.size(), room());
  std::size_t count = width_of(slots.front());
  while (count < most && slots[count].header.same_sender(first) &&
         slots[count].header.kind() != SlotKind::cargo) {
    ++count;
  }
  if (slots_.empty() && (has_cargo ? slots.size() : count) > DeliveryBuffers::slots / 2) {
    slots_ = buffers_.take();
  }
  // Before the slots, so that a lack of memory leaves them with the caller.
  if (stretches_.empty() || stretches_.back().origin != origin) {
    stretches_.push_back({origin, static_cast<std::uint32_t>(slots_.size())});
  }
  slots_.insert(slots_.end(), slots.begin(), slots.begin() + static_cast<std::ptrdiff_t>(count));
  stretches_.back().end = static_cast<std::uint32_t>(slots_.size());
  const StampClock stamps = clock;
  double latest = last;
  const std::span added = std::span(slots_).last(count);
  if (has_cargo) {
    close_up_cargo(added);
  }
  for (Slot& slot : added.first(has_cargo ? 1 : count)) {
    slot.stamp = std::bit_cast<std::uint64_t>(stamps.wall_time(slot, latest));
  }
  last = latest;
  return count;
}

void Delivery::seal() {
  counted_bytes_ = sizeof(Delivery) + (slots_.capacity() * sizeof(Slot)) +
                   (stretches_.capacity() * sizeof(Stretch));
  writer_.backlog.add(counted_bytes_, buffers_.waiting_bytes);
}

}  // namespace ringscribe::detail
