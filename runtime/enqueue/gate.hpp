#pragma once

#include <cstddef>
#include <cstdint>

#include "enqueue/thread_key.hpp"

namespace ringscribe::detail {

/// What one thread or worker remembers of one gate.
struct GateMemory {
  std::uint64_t gate_key = 0;
  std::int64_t last_step = 0;
  bool last_answer = false;
  std::int64_t recorded_step = 0;
  double recorded_time = 0;
  double stride = 0;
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
  [[nodiscard]] std::size_t index() const noexcept { return key_.index; }

  /// `now` gives seconds. It is called only by a gate with an interval, once a step.
  bool ask(GateMemory& memory, std::int64_t step, double (*now)()) const;

 private:
  Pace pace_;
  ThreadKey key_;
};

}  // namespace ringscribe::detail
