#include "pipeline/held_calls.hpp"

#include <algorithm>

#include "enqueue/late_array.hpp"

namespace ringscribe::detail {

bool awaits_arrival(const Slot& slot) noexcept {
  const Payload* const payload = payload_of(slot);
  return payload != nullptr && payload->late &&
         std::ranges::any_of(payload->arrays, [](const ArrayView& array) {
           return is_late(array) && arrival_of(array)->state() == Arrival::State::awaited;
         });
}

std::optional<std::string> failed_arrival(const Payload& payload) {
  for (const ArrayView& array : payload.arrays) {
    if (is_late(array) && arrival_of(array)->state() != Arrival::State::filled) {
      return arrival_of(array)->reason();
    }
  }
  return std::nullopt;
}

void HeldCalls::discard_calls() noexcept {
  std::erase_if(line_, [](const auto& entry) {
    const auto* const call = std::get_if<Drained>(&entry);
    if (call != nullptr) {
      discard_slot(call->slot);
    }
    return call != nullptr;
  });
}

void HeldCalls::after_all(std::function<void()> then) {
  if (line_.empty()) {
    then();
  } else {
    line_.emplace_back(std::move(then));
  }
}

void HeldCalls::await(std::function<void()> then) {
  ++barriers_;
  after_all([this, then = std::move(then)] {
    --barriers_;
    then();
  });
}

void HeldCalls::release(const std::function<void(const Drained&)>& route) {
  while (!line_.empty()) {
    if (const auto* const call = std::get_if<Drained>(&line_.front());
        call != nullptr && awaits_arrival(call->slot)) {
      return;
    }
    const auto entry = std::move(line_.front());
    line_.pop_front();
    if (const auto* const call = std::get_if<Drained>(&entry)) {
      route(*call);
    } else {
      std::get<std::function<void()>>(entry)();
    }
  }
}

}  // namespace ringscribe::detail
