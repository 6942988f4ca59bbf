#pragma once

// Lets the caller of a rehearsal see what its call would have queued.

#include <functional>
#include <span>

#include "enqueue/payload.hpp"

namespace ringscribe::detail {

/// Takes the arrays as they were given, and the encoder, of a rehearsal that passed its checks.
using Audience = std::function<void(std::span<const ArrayView>, const Encoder&)>;

/// That of this thread's rehearsals, or null.
inline constinit thread_local const Audience* audience = nullptr;

inline void show_to_audience(std::span<const ArrayView> arrays, const Encoder& encode) {
  if (audience != nullptr) {
    (*audience)(arrays, encode);
  }
}

}  // namespace ringscribe::detail
