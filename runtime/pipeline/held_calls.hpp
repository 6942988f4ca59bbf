#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "curve/event_sink.hpp"
#include "enqueue/payload.hpp"
#include "ringscribe/detail/slot.hpp"

namespace ringscribe::detail {

/// Whether the slot's call has a late array that is still to come.
bool awaits_arrival(const Slot& slot) noexcept;

/// Why a late array of the payload will never come, if that is so.
std::optional<std::string> failed_arrival(const Payload& payload);

/// A writer's calls from the first that awaits a late array on, in the order of their draining.
/// Only the executor's thread uses it.
class HeldCalls {
 public:
  struct Drained {
    Slot slot;
    double wall_time;
    Origin origin;
  };

  HeldCalls() = default;
  ~HeldCalls() { discard_calls(); }
  HeldCalls(const HeldCalls&) = delete;
  HeldCalls& operator=(const HeldCalls&) = delete;

  [[nodiscard]] bool empty() const noexcept { return line_.empty(); }
  /// Whether it holds so much that no more should be drained.
  [[nodiscard]] bool crowded() const noexcept { return line_.size() >= most; }
  /// Whether a barrier is in the line.
  [[nodiscard]] bool awaited() const noexcept { return barriers_ != 0; }

  void hold(const Drained& call) { line_.emplace_back(call); }
  /// Calls `then` once all calls so far have been released: at once, if there are none.
  void after_all(std::function<void()> then);
  /// The same for someone who waits.
  void await(std::function<void()> then);

  /// Forgets the calls, but not what comes after them.
  void discard_calls() noexcept;

  /// Gives `route` each call up to the first that still awaits an array.
  void release(const std::function<void(const Drained&)>& route);

 private:
  /// These take about 16 MiB.
  static constexpr std::size_t most = std::size_t{1} << 18;

  std::deque<std::variant<Drained, std::function<void()>>> line_;
  std::size_t barriers_ = 0;
};

}  // namespace ringscribe::detail
