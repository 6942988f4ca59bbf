#include "enqueue/gate.hpp"

#include <algorithm>

namespace ringscribe::detail {

bool Gate::ask(GateMemory& memory, std::int64_t step, double (*now)()) const {
  const bool fresh = memory.gate_key != key_.key || step < memory.last_step;
  if (!fresh && step == memory.last_step) {
    return memory.last_answer;
  }
  const double time = pace_.interval > 0 ? now() : 0;
  // Unsigned, since the distance between two steps may not fit a step.
  const auto distance =
      static_cast<std::uint64_t>(step) - static_cast<std::uint64_t>(memory.recorded_step);
  const bool open = fresh || (static_cast<double>(distance) >= memory.stride &&
                              time - memory.recorded_time >= pace_.interval);
  if (open) {
    memory.recorded_step = step;
    memory.recorded_time = time;
    memory.stride =
        fresh ? pace_.first_stride : std::min(memory.stride * pace_.growth, pace_.longest_stride);
  }
  memory.gate_key = key_.key;
  memory.last_step = step;
  memory.last_answer = open;
  return open;
}

}  // namespace ringscribe::detail
