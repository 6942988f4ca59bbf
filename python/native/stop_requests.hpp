#pragma once

// An upload through fsspec needs the GIL. A handler for SIGTERM usually interrupts the thread that
// has it, and never returns, so the last points could not reach the bucket. Here such a signal is
// put off until the main thread has let go of the GIL, and is then sent again.

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <system_error>
#include <thread>

#include "interpreter.hpp"
#include "os/fatal_signals.hpp"
#include "os/process.hpp"
#include "os/thread_placement.hpp"
#include "os/waiting.hpp"

namespace ringscribe::python {

class StopRequests {
 public:
  /// Starts that for this process, unless it has been done. Needs the GIL.
  static void watch() {
    if (process != detail::process_id()) {
      postponed = 0;
      sent_again = false;
      const detail::SignalsBlocked blocked;
      std::thread(serve).detach();
      process = detail::process_id();
      detail::postpone_stop_requests_by(postpone);
    }
  }

 private:
  /// The main thread may be in a long call to native code, which must not keep the process alive.
  static constexpr std::chrono::milliseconds longest_delay{250};

  static bool postpone(int signal, bool from_this_process) noexcept {
    if (process != detail::process_id() || Py_IsInitialized() == 0) {
      return false;
    }
    if (from_this_process && sent_again.exchange(false)) {
      return false;
    }
    // Further requests join one that is waiting.
    if (int none = 0; postponed.compare_exchange_strong(none, signal)) {
      arrived.notify_all();
      // It is inside `os.kill`, and must not get as far as its next statement.
      if (from_this_process && detail::thread_id() == detail::process_id()) {
        Py_AddPendingCall(send_without_gil, nullptr);
      }
    }
    return true;
  }

  static void serve() {
    detail::begin_helper_thread("rs-stop");
    // The first process of a container outlives its requests.
    for (;;) {
      while (!arrived.wait_for(detail::never, [] { return postponed != 0; })) {
      }
      try {
        std::thread(ask_main_thread).detach();
        std::this_thread::sleep_for(longest_delay);
      } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): it is then sent at once
      }
      send_again();
    }
  }

  static int send_without_gil(void* /*nothing*/) {
    const WithoutGil unlocked;
    send_again();
    return 0;
  }

  static void ask_main_thread() {
    // Before Python 3.12, a busy main thread notices the call only when it is asked for the GIL.
    if (Py_IsInitialized() != 0 && Py_AddPendingCall(send_without_gil, nullptr) == 0) {
      parked_at_exit([] {
        PyGILState_Release(PyGILState_Ensure());
        return true;
      });
    }
  }

  static void send_again() noexcept {
    if (const int signal = postponed.exchange(0); signal != 0) {
      sent_again = true;
      ::kill(detail::process_id(), signal);
    }
  }

  // All of these atomics are sequentially consistent.
  /// The one that has the thread, which a forked child has not.
  static inline std::atomic<int> process{0};
  static inline std::atomic<int> postponed{0};
  static inline std::atomic<bool> sent_again{false};
  static inline detail::Notifier arrived;
};

}  // namespace ringscribe::python
