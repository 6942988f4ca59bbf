#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "curve/event_sink.hpp"
#include "enqueue/cargo.hpp"
#include "enqueue/writer_state.hpp"
#include "executor/stamp_clock.hpp"

namespace ringscribe::detail {

/// The memory of a runtime's deliveries. Thread-safe.
class DeliveryBuffers {
 public:
  /// A delivery of this many slots is sent before its pass ends.
  static constexpr std::size_t slots = Cargo::most_slots;

  /// Fresh pages would cost more than filling them, so large buffers are used again.
  std::vector<Slot> take();
  void give_back(std::vector<Slot> buffer) noexcept;

  std::atomic<std::size_t> waiting_bytes{0};

 private:
  std::mutex mutex_;
  std::vector<std::vector<Slot>> spare_;
};

/// One writer's slots on their way from the rings to its strand, in the order of their draining.
/// The stamp of each holds its wall time, as `wall_time_of` reads it.
class Delivery {
 public:
  struct PassEnd {
    /// In steady seconds.
    double began;
    /// The writer's threads and workers that have ended, and whose slots are all drained.
    std::vector<std::uint32_t> ended;
  };

  Delivery(WriterState& writer, DeliveryBuffers& buffers) : writer_(writer), buffers_(buffers) {}
  /// Frees the payloads of the slots that are left.
  ~Delivery();
  Delivery(const Delivery&) = delete;
  Delivery& operator=(const Delivery&) = delete;

  // The draining thread's end.

  /// Takes the first slots, as long as they are of one sender and fit, or one call with its cargo,
  /// which must fit. Returns how many. `last` is that of `StampClock::wall_time`.
  std::size_t add(std::span<const Slot> slots, Origin origin, const StampClock& clock,
                  double& last);
  [[nodiscard]] std::size_t room() const noexcept { return DeliveryBuffers::slots - slots_.size(); }
  /// Counts it in its writer's backlog from now on.
  void seal();

  // The strand's end.

  /// The next slots of one origin. Empty if none is left.
  [[nodiscard]] std::span<const Slot> front() const noexcept {
    return next_ != slots_.size()
               ? std::span(slots_).subspan(next_, stretches_[stretch_].end - next_)
               : std::span<const Slot>();
  }
  [[nodiscard]] Origin origin() const noexcept { return stretches_[stretch_].origin; }
  void pop(std::size_t count) noexcept {
    next_ += count;
    stretch_ += next_ == stretches_[stretch_].end ? 1U : 0U;
  }

  /// Set in the last delivery of a pass.
  std::optional<PassEnd> pass_end;

 private:
  struct Stretch {
    Origin origin;
    std::uint32_t end;
  };

  WriterState& writer_;
  DeliveryBuffers& buffers_;
  std::vector<Slot> slots_;
  std::vector<Stretch> stretches_;
  std::size_t next_ = 0;
  std::size_t stretch_ = 0;
  std::size_t counted_bytes_ = 0;
};

inline double wall_time_of(const Slot& delivered) noexcept {
  return std::bit_cast<double>(delivered.stamp);
}

/// What takes a writer's deliveries and requests. Its methods are called on its strand.
class Recipient {
 public:
  virtual ~Recipient() = default;

  virtual void take(std::unique_ptr<Delivery> delivery) = 0;
  /// It comes after the calls that were made before the request.
  virtual void on_request(Request request) = 0;
  /// For `flush_from_signal`. `done` is told whether all was written.
  virtual void save(bool dying, std::function<void(bool)> done) = 0;

  /// Whether it wants to hear of the next pass even if that has no calls for it. Relaxed.
  std::atomic<bool> awaits_pass{false};
};

}  // namespace ringscribe::detail
