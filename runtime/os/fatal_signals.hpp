#pragma once

// Handlers for the signals that end a process. Each has something saved, and then lets the signal
// do what it would have done without them.

#include <optional>
#include <string_view>

namespace ringscribe::detail {

/// Must be async-signal-safe, and return by a deadline. `process_is_dying` says whether the process
/// is sure to die afterwards.
using SaveBeforeDeath = void (*)() noexcept;

/// Takes the signals that have their default action. The first call also puts itself around the
/// handlers that faults have by then.
void catch_fatal_signals(SaveBeforeDeath save);
/// The same, unless this or one of those two has been called before.
void catch_fatal_signals_by_default(SaveBeforeDeath save);
/// Gives back those that it still has.
void release_fatal_signals();
[[nodiscard]] bool catches_fatal_signals() noexcept;

/// If signals are being caught, takes those that have been set back to their default action, and
/// those of a DataLoader's worker, whose handlers always end the process. The executor may not
/// wait, since a thread can be stopped inside the lock.
void retake_fatal_signals(bool may_wait) noexcept;

/// Is offered each request to stop, before anything is saved. If it returns true, it must soon send
/// the process such a signal again. Async-signal-safe.
using PostponeStop = bool (*)(int signal, bool from_this_process) noexcept;
void postpone_stop_requests_by(PostponeStop postpone) noexcept;

/// Whether a handler is saving for the last time. Async-signal-safe.
[[nodiscard]] bool process_is_dying() noexcept;
struct Death {
  /// Such as `SIGTERM`.
  std::string_view signal;
  /// Whether that is a SIGTERM from the parent process.
  bool stopped_by_parent = false;
};
/// Absent unless it is.
[[nodiscard]] std::optional<Death> death_under_way() noexcept;
/// Never returns if it is, so that the calling thread can neither record nor end the process.
void stop_if_dying() noexcept;

/// Room for a handler on a thread whose own stack has overflowed. It belongs to one thread.
class SignalStack {
 public:
  /// Does nothing if the thread has such a stack already, or there is no memory for one.
  SignalStack() noexcept;
  ~SignalStack();
  SignalStack(const SignalStack&) = delete;
  SignalStack& operator=(const SignalStack&) = delete;

 private:
  void* memory_ = nullptr;
};

}  // namespace ringscribe::detail
