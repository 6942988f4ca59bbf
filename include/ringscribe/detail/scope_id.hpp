#pragma once

#include <cstdint>

namespace ringscribe::detail {

/// Names one scope that a thread has opened, so that any thread can end it.
struct ScopeId {
  std::uint64_t thread = 0;
  std::uint64_t number = 0;
};

}  // namespace ringscribe::detail
