#include "enqueue/late_array.hpp"

#include <stdexcept>
#include <utility>

#include "enqueue/payload.hpp"
#include "media/elements.hpp"
#include "os/fatal_signals.hpp"

namespace ringscribe::detail {
namespace {

/// Its type marks the owner of a view as an `Arrival`.
struct DeleteArrival {
  Arrival* arrival;
  void operator()(const void* /*same*/) const noexcept { delete arrival; }
};

/// Relaxed: it orders nothing.
constinit std::atomic<bool> late_arrays_abandoned{false};

}  // namespace

struct ArrayAccess {
  static auto& owner(auto& view) noexcept { return view.owner_; }
};

void Arrival::send_for() {
  if (const auto begin = std::exchange(begin_, nullptr)) {
    begin();
  }
}

void Arrival::fill(const ArrayView& values) {
  if (values.size_bytes() != bytes_) {
    throw std::invalid_argument("expected " + std::to_string(bytes_) + " bytes, got " +
                                describe(values));
  }
  if (state_.load(std::memory_order_relaxed) == State::awaited) {
    copy_elements(values, elements_.get());
    arrive(State::filled);
  }
}

void Arrival::fail(std::string reason) {
  if (state_.load(std::memory_order_relaxed) == State::awaited) {
    reason_ = std::move(reason);
    arrive(State::failed);
  }
}

void Arrival::arrive(State state) {
  state_.store(state);
  if (const std::unique_ptr<std::function<void()>> then{then_.exchange(nullptr)}) {
    (*then)();
  }
}

bool Arrival::on_arrival(std::function<void()> then) {
  delete then_.exchange(new std::function<void()>(std::move(then)));
  return state() == State::awaited;
}

Arrival::State Arrival::state() const noexcept {
  const bool ending = late_arrays_abandoned.load(std::memory_order_relaxed) || process_is_dying();
  const State state = state_.load();
  return state == State::awaited && ending ? State::failed : state;
}

std::string Arrival::reason() const {
  return state_.load(std::memory_order_acquire) == State::failed ? reason_
                                                                 : "the process was ending";
}

ArrayView late_array(DType dtype, const Dims& shape, std::function<void()> begin) {
  const ArrayView outline(&dtype, dtype, shape);
  if (outline.size_bytes() > max_payload_bytes) {
    throw std::invalid_argument("ringscribe: " + describe(outline) +
                                " is too large: one call takes at most 1 GiB");
  }
  auto* const arrival = new Arrival(outline.size_bytes(), std::move(begin));
  std::shared_ptr<const void> owner(arrival, DeleteArrival{arrival});
  ArrayView view(arrival->elements(), dtype, shape);
  ArrayAccess::owner(view) = std::move(owner);
  return view;
}

Arrival* arrival_of(const ArrayView& array) noexcept {
  const auto* const mark = std::get_deleter<DeleteArrival>(ArrayAccess::owner(array));
  return mark != nullptr ? mark->arrival : nullptr;
}

ArrayView part_of(const ArrayView& whole, ArrayView part) {
  if (is_late(whole)) {
    ArrayAccess::owner(part) = ArrayAccess::owner(whole);
    return part;
  }
  return {std::move(part), ArrayAccess::owner(whole)};
}

void abandon_late_arrays() noexcept {
  late_arrays_abandoned.store(true, std::memory_order_relaxed);
}

}  // namespace ringscribe::detail
