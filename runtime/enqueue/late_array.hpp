#pragma once

// An array whose elements arrive after the call that records it, as from a GPU. The call is checked
// by shape and dtype and queued as usual. The writer's strand holds it until the elements are
// there.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "ringscribe/array_view.hpp"

namespace ringscribe::detail {

/// The memory of a late array. One thread calls `fill` or `fail`, and only the first call counts.
class Arrival {
 public:
  enum class State : std::uint8_t { awaited, filled, failed };

  Arrival(std::size_t bytes, std::function<void()> begin)
      : elements_(new std::byte[bytes]), bytes_(bytes), begin_(std::move(begin)) {}

  ~Arrival() { delete then_.load(); }
  Arrival(const Arrival&) = delete;
  Arrival& operator=(const Arrival&) = delete;

  [[nodiscard]] const void* elements() const noexcept { return elements_.get(); }

  /// Runs `begin` the first time. The recording thread calls it once the budget has room, so a call
  /// that is refused or dropped takes nothing from a device.
  void send_for();

  /// Throws `std::invalid_argument` unless `values` has as many bytes as were expected.
  void fill(const ArrayView& values);
  void fail(std::string reason);

  /// Has `then` called when it is filled or fails, in place of any earlier function. Returns
  /// whether it is still awaited.
  bool on_arrival(std::function<void()> then);

  /// One that is awaited has failed once the process is ending.
  [[nodiscard]] State state() const noexcept;
  /// For one that has failed.
  [[nodiscard]] std::string reason() const;

 private:
  void arrive(State state);

  std::unique_ptr<std::byte[]> elements_;  // NOLINT(*-avoid-c-arrays): left uninitialized
  std::size_t bytes_;
  std::function<void()> begin_;
  std::string reason_;
  // Sequentially consistent: either `arrive` finds the function, or `on_arrival` finds the state.
  // Whoever sees the state sees the elements or the reason too.
  std::atomic<State> state_{State::awaited};
  /// Owning.
  std::atomic<std::function<void()>*> then_{nullptr};
};

/// A row-major view that owns a new `Arrival`. Throws `std::invalid_argument` past 1 GiB.
/// `begin` starts the work that will fill it. What it throws reaches the recording call.
ArrayView late_array(DType dtype, const Dims& shape, std::function<void()> begin = {});

/// Null for an ordinary array.
Arrival* arrival_of(const ArrayView& array) noexcept;

inline bool is_late(const ArrayView& array) noexcept { return arrival_of(array) != nullptr; }

/// `part` views some of the elements of `whole`. The result shares its owner, and so is late if
/// `whole` is.
ArrayView part_of(const ArrayView& whole, ArrayView part);

/// Says that nobody is left to fill late arrays, so nothing may wait for one any longer.
void abandon_late_arrays() noexcept;

}  // namespace ringscribe::detail
