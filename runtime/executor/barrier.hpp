#pragma once

#include <cstdint>

namespace ringscribe::detail {

/// A point that a writer's calls so far must reach.
struct Barrier {
  enum class Goal : std::uint8_t {
    encode,
    flush,
    sync,
    /// Flushed, and followed by a restart at `step`.
    resume,
    close,
    /// Forgotten by the executor. For a closed writer with no handles left.
    release,
  };

  Goal goal;
  std::int64_t step = 0;
};

}  // namespace ringscribe::detail
