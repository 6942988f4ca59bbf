#pragma once

#include <chrono>
#include <memory>

#include "ringscribe/detail/export.hpp"
#include "ringscribe/options.hpp"

namespace ringscribe {
namespace detail {
class Executor;
struct RuntimeAccess;
}  // namespace detail

/// The executor's threads and one ring for each producer thread, shared by any number of writers.
/// A copyable, thread-safe handle. The threads stop when the last handle and writer are gone.
class RINGSCRIBE_API Runtime {
 public:
  /// Starts a runtime. Throws `std::invalid_argument` for a bad option, `std::system_error` if
  /// its threads cannot be placed as asked, and what `on_start` throws.
  explicit Runtime(const RuntimeOptions& options = {});

  // No move operations, so that no handle is ever empty.
  Runtime(const Runtime&) = default;
  Runtime& operator=(const Runtime&) = default;
  ~Runtime() = default;

  /// Allocates now what this thread's first calls on the runtime's open writers would allocate.
  void prepare_thread() const;

 private:
  friend struct detail::RuntimeAccess;
  struct Adopt {};
  Runtime(Adopt /*tag*/, std::shared_ptr<detail::Executor> executor) noexcept;

  std::shared_ptr<detail::Executor> executor_;
};

/// The runtime of writers that name none. It starts on first use and lasts as long as the process.
RINGSCRIBE_API Runtime default_runtime();

/// `default_runtime().prepare_thread()`.
RINGSCRIBE_API void prepare_thread();

/// Says whether every accepted call is written before a signal or `std::terminate` ends the
/// process. That is so by default, from when the first writer is opened. The process then dies of
/// the same signal, at most 5 s later. A signal that the program ignores, or handles and survives,
/// stays so.
RINGSCRIBE_API void flush_on_fatal_signals(bool on = true);

/// Flushes every writer of the process, and is async-signal-safe: call it from your own handler of
/// SIGTERM. Returns whether all was written within the time, with no error that a `flush` has yet
/// to return. It takes up to 50 ms to begin.
RINGSCRIBE_API bool flush_from_signal(std::chrono::duration<double> timeout) noexcept;

}  // namespace ringscribe
