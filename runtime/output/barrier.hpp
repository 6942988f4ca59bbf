#pragma once

#include <cstdint>
#include <memory>

#include "os/clock.hpp"
#include "ringscribe/status.hpp"

namespace ringscribe::detail {

/// A point that a writer's calls so far must reach.
struct Barrier {
  enum class Goal : std::uint8_t {
    encode,
    flush,
    /// The scalars are flushed, held ones too, because one of them is not finite.
    alarm,
    sync,
    /// Flushed, and followed by a restart at `step`.
    resume,
    /// Flushed with nothing left held, because the process is about to die.
    die,
    /// Flushed, with the live file sealed for good.
    close,
    /// Closed, and compressed until the writer's storage deadline.
    finish,
    /// Forgotten by the executor. For a closed writer with no handles left.
    release,
  };

  Goal goal;
  std::int64_t step = 0;
  /// When the caller stops waiting, in steady seconds.
  double deadline = never;
  /// False if a handler may be the one who waits.
  bool after_handlers = true;
  /// Where a stage leaves a failure that concerns only this barrier's caller. Null if it has none.
  std::shared_ptr<Status> failure = {};
};

using Goal = Barrier::Goal;

}  // namespace ringscribe::detail
