#pragma once

#include <cmath>

#include "enqueue/writer_state.hpp"
#include "ringscribe/detail/stamp.hpp"

namespace ringscribe::detail {

/// Notes a value that is not finite, and returns whether it is the series' first in a while. A
/// curve that stays NaN keeps moving the time on, and so has no second one.
inline bool is_first_non_finite(Series& series) noexcept {
  constexpr double quiet_seconds = 10;
  const double now = static_cast<double>(read_unix_nanos(true)) * 1e-9;
  const double since = std::abs(now - series.latest_non_finite.load(std::memory_order_relaxed));
  if (since >= 0.1) {
    series.latest_non_finite.store(now, std::memory_order_relaxed);
  }
  return since >= quiet_seconds;
}

/// Says that a NaN or an infinity has just been pushed. It may be the last that the job records, so
/// the series' first in a while has the writer's scalars flushed.
[[gnu::cold]] inline void note_non_finite(WriterHead& writer, Series& series) noexcept {
  if (is_first_non_finite(series)) {
    static_cast<WriterState&>(writer).request(Request::alarm);
  }
}

}  // namespace ringscribe::detail
