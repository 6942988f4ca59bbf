#pragma once

#include "ringscribe/options.hpp"

namespace ringscribe::detail {

/// The numbers in `ThreadOptions::cpus` are below this.
inline constexpr int most_cpus = 1024;

/// Gives the calling thread the CPUs and the priority of `options`, or else those that the process
/// began with. Throws `std::system_error` if the system refuses one that `options` gives.
void place_thread(const ThreadOptions& options);

/// Names and places a thread that belongs to no runtime. The name has at most 15 bytes.
void begin_helper_thread(const char* name) noexcept;

}  // namespace ringscribe::detail
