#pragma once

#include <cstddef>
#include <cstdint>

#include "enqueue/thread_key.hpp"
#include "os/clock.hpp"

namespace ringscribe::detail {

/// What one thread or worker remembers of one gate.
struct GateMemory {
  /// Answers as `Gate::ask` would, if that is surely false. It needs no gate, which another thread
  /// may be destroying, and no precise clock, which costs more than recording does.
  bool keeps_off(std::uint64_t key, std::int64_t step) noexcept {
    if (key != gate_key || step <= last_step) {
      return key == gate_key && step == last_step && !last_answer;
    }
    if (!is_within_stride(step) && (quiet_until == 0 || coarse_steady_seconds() >= quiet_until)) {
      return false;
    }
    last_step = step;
    last_answer = false;
    return true;
  }

  [[nodiscard]] bool is_within_stride(std::int64_t step) const noexcept {
    // Unsigned, since the distance between two steps may not fit a step.
    return static_cast<std::uint64_t>(step) - static_cast<std::uint64_t>(recorded_step) <
           whole_stride;
  }

  std::uint64_t gate_key = 0;
  std::int64_t last_step = 0;
  bool last_answer = false;
  std::int64_t recorded_step = 0;
  double recorded_time = 0;
  double stride = 0;
  std::uint64_t whole_stride = 0;
  /// A reading of the coarse clock below which the interval has not passed, or 0.
  double quiet_until = 0;
};

/// A rule with memory. It is immutable, since each thread keeps its own `GateMemory`.
class Gate {
 public:
  /// It opens when both the stride and the interval have passed.
  struct Pace {
    double first_stride = 1;
    double growth = 1;
    double longest_stride = 1;
    double interval = 0;
  };

  explicit Gate(const Pace& pace) : pace_(pace) {}

  /// Where a thread keeps its memory of this gate. A later gate reuses the place.
  [[nodiscard]] std::uint32_t index() const noexcept { return key_.index; }

  [[nodiscard]] std::uint64_t key() const noexcept { return key_.key; }

  /// `now` gives seconds. It is called only by a gate with an interval, once a step.
  bool ask(GateMemory& memory, std::int64_t step, double (*now)()) const;

 private:
  Pace pace_;
  ThreadKey key_;
};

}  // namespace ringscribe::detail
