#pragma once

// Has SIGTERM flush before it ends a worker. A handler in Python would not do: it never runs while
// the main thread is stuck in native code, and the worker could then not be ended.

#include <atomic>
#include <chrono>
#include <csignal>
#include <ctime>

#include "ringscribe/runtime.hpp"

namespace ringscribe::python {

struct Termination {
  /// Set when a worker starts, and acted on at its first call: a DataLoader's worker installs a
  /// handler of its own in between. The GIL guards it.
  bool wanted = false;
  /// What the signal does after the flush, and the signal as it first came.
  struct sigaction next{};
  siginfo_t first{};
  /// Sends the signal again. A forked child inherits the id but not the timer.
  timer_t timer{};
  std::atomic<int> attempts{0};
};
inline constinit Termination termination;

inline void on_termination(int signal, siginfo_t* info, void* context) {
  constexpr int most_attempts = 25;
  constexpr itimerspec soon{.it_interval = {}, .it_value = {.tv_sec = 0, .tv_nsec = 5'000'000}};
  const int attempt = ++termination.attempts;
  if (attempt == 1) {
    termination.first = *info;
  }
  // The interrupted thread may hold a lock that the flush needs, so it gets time to move on.
  if (!flush_from_signal(std::chrono::milliseconds(200)) && attempt < most_attempts &&
      timer_settime(termination.timer, 0, &soon, nullptr) == 0) {
    return;
  }
  sigaction(signal, &termination.next, nullptr);
  if (termination.next.sa_handler == SIG_DFL) {
    static_cast<void>(std::raise(signal));
  } else {
    termination.next.sa_sigaction(signal, &termination.first, context);
  }
}

/// Installs a SIGTERM handler that flushes, and then runs the default action or a library's handler
/// such as torch's. It does nothing if the program has set a handler in Python, which is recognized
/// by its lack of `SA_SIGINFO`.
[[gnu::noinline]] inline void flush_on_termination() {
  termination.wanted = false;
  struct sigaction action{};
  sigevent again{};
  again.sigev_notify = SIGEV_SIGNAL;
  again.sigev_signo = SIGTERM;
  if (sigaction(SIGTERM, nullptr, &action) != 0 || action.sa_handler == SIG_IGN ||
      (action.sa_handler != SIG_DFL && (action.sa_flags & SA_SIGINFO) == 0) ||
      timer_create(CLOCK_MONOTONIC, &again, &termination.timer) != 0) {
    return;
  }
  if (action.sa_sigaction != on_termination) {
    termination.next = action;
  }
  action.sa_sigaction = on_termination;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(SIGTERM, &action, nullptr);
}

}  // namespace ringscribe::python
