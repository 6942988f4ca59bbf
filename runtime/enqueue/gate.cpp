#include "enqueue/gate.hpp"

#include <algorithm>
#include <cmath>

namespace ringscribe::detail {

bool Gate::ask(GateMemory& memory, std::int64_t step, double (*now)()) const {
  const bool fresh = memory.gate_key != key_.key || step < memory.last_step;
  if (!fresh && step == memory.last_step) {
    return memory.last_answer;
  }
  const double time = pace_.interval > 0 ? now() : 0;
  const bool open =
      fresh || (!memory.is_within_stride(step) && time - memory.recorded_time >= pace_.interval);
  if (open) {
    memory.recorded_step = step;
    memory.recorded_time = time;
    memory.stride =
        fresh ? pace_.first_stride : std::min(memory.stride * pace_.growth, pace_.longest_stride);
    memory.whole_stride = static_cast<std::uint64_t>(std::ceil(memory.stride));
    memory.quiet_until = pace_.interval > coarse_lag ? time + pace_.interval - coarse_lag : 0;
  }
  memory.gate_key = key_.key;
  memory.last_step = step;
  memory.last_answer = open;
  return open;
}

}  // namespace ringscribe::detail
