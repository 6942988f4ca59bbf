#pragma once

#include <cstdint>

namespace ringscribe::detail {

/// Gives a gate or a distribution a place in each thread's table of them, while it lives.
class ThreadKey {
 public:
  ThreadKey();
  ~ThreadKey();
  ThreadKey(const ThreadKey&) = delete;
  ThreadKey& operator=(const ThreadKey&) = delete;

  /// Never repeats.
  const std::uint64_t key;
  /// A later key reuses it.
  const std::uint32_t index;
};

}  // namespace ringscribe::detail
