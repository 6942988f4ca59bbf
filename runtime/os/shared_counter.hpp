#pragma once

// Counters that a process shares with its children. They are never freed, since a child may outlive
// every user in its parent. Each takes 8 bytes.

#include <atomic>
#include <cstdint>
#include <string>

namespace ringscribe::detail {

using SharedCounter = std::atomic<std::int64_t>;

/// A forked child counts on the same memory. Null if the system gives none.
SharedCounter* new_shared_counter(std::int64_t first) noexcept;

/// What another process of this machine needs to reach the counter while this one lives. Empty if
/// it is no shared counter.
std::string address_of(const SharedCounter& counter);
/// Null if the counter cannot be reached.
SharedCounter* shared_counter_at(const std::string& address);

}  // namespace ringscribe::detail
