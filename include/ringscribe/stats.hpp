#pragma once

#include <cstdint>
#include <string>

#include "ringscribe/detail/export.hpp"

namespace ringscribe {

/// A writer's counters. They count calls, so one `scalars` call counts once, and a call with an
/// array of steps counts once for each. A distribution's values are not calls. When `close()` and
/// all calls racing with it have returned, `accepted == written + failed`.
struct Stats {
  /// Calls that returned true.
  std::uint64_t accepted = 0;
  /// Accepted calls that were handed to the operating system.
  std::uint64_t written = 0;
  /// Calls refused under `Overflow::drop`. They returned false and are not accepted.
  std::uint64_t dropped = 0;
  /// Accepted calls that were lost to an error.
  std::uint64_t failed = 0;
  /// Values, of any process, that came after their point was shown and had it written again. Also
  /// media that came too late for a shared tag, and went to a series of their worker.
  std::uint64_t late = 0;
  /// How long callers have waited for room, added up over their threads.
  double blocked_seconds = 0;
};

/// What a tag holds. A tag keeps the kind of its first use.
enum class Kind : std::uint8_t {
  scalar,
  histogram,
  text,
  image,  ///< Videos too.
  audio,
  tensor,
  pr_curve,
  mesh,
  embedding,
  graph,
  hparams,
  layout,
  artifact,
  log,  ///< The lines of a `LossMonitor`.
  distribution,
};

/// One tag that a writer has been asked for.
struct SeriesInfo {
  std::string tag;
  Kind kind = Kind::scalar;
  /// Accepted calls, or the values in a distribution's finished intervals.
  std::uint64_t recorded = 0;
  /// Calls that `record_if` kept off.
  std::uint64_t skipped = 0;
  /// NaN and infinite values that were left out of its summaries, or replaced in them.
  std::uint64_t non_finite = 0;
};

}  // namespace ringscribe
