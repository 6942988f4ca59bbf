#pragma once

#include <csignal>
#include <cstddef>
#include <mutex>
#include <string>
#include <string_view>

namespace ringscribe::detail {

int process_id() noexcept;
/// The kernel's id of the calling thread.
int thread_id() noexcept;
/// Whether a process of this machine has that id.
bool process_exists(int id) noexcept;
/// The same text for processes that share their ids: those of one boot of one kernel, in one
/// container. Empty if that cannot be told.
std::string process_id_space();
/// The number of cores on which the calling thread may run, which is at least 1.
std::size_t usable_cores() noexcept;
std::string host_name();
/// Empty if it is not set.
std::string environment_variable(const char* name);

/// Prints `ringscribe: <message>` as one line on stderr.
void print_diagnostic(std::string_view message) noexcept;

/// Writes to stdout, after what the program has buffered for it.
void print_output(std::string_view text) noexcept;

/// The local time as `YYYYmmdd_HHMMSS`.
std::string local_time_stamp();

/// Names the calling thread for debuggers and `top`. At most 15 bytes.
void set_os_thread_name(const char* name) noexcept;

/// Whether the calling thread's name begins so. Async-signal-safe, unlike a thread-local flag.
bool os_thread_name_starts_with(std::string_view start) noexcept;

/// Raises the limit on descriptors as far as the process may. For the program, not the library.
void allow_all_descriptors() noexcept;

/// False once the kernel has refused `membarrier`, as some sandboxes have it do.
bool can_fence_all_threads() noexcept;

/// Acts as a full memory fence on every thread of the process. Where the kernel refuses that, it
/// waits until their earlier stores have left their processors. What needs a fence often should
/// then have each thread make its own.
void fence_all_threads() noexcept;

/// Keeps `dlclose` from unloading the shared object that holds the library. Its threads and its
/// thread-exit hook outlive any one user.
void pin_this_module() noexcept;

void on_fork(void (*before)(), void (*in_parent)(), void (*in_child)());

/// Blocks signals while it lives. Threads started meanwhile inherit that, which leaves the
/// program's signals to the program's threads.
class SignalsBlocked {
 public:
  SignalsBlocked() noexcept;
  ~SignalsBlocked();
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;

 private:
  sigset_t previous_{};
};

/// For a mutex that producers share with the executor. A thread never enters a signal handler while
/// it holds one, so a flush from that handler does not wait for it.
class UninterruptedLock {
 public:
  explicit UninterruptedLock(std::mutex& mutex) : lock_(mutex) {}

 private:
  SignalsBlocked blocked_;
  std::scoped_lock<std::mutex> lock_;
};

/// Calls a function as a thread ends, after the destructors of its `thread_local` objects, which
/// may therefore still record. It is not called for a thread that ends the process.
class ThreadExitHook {
 public:
  explicit ThreadExitHook(void (*function)(void*));
  /// Sets the argument for the calling thread.
  void arm(void* argument) const;

 private:
  pthread_key_t key_{};
};

}  // namespace ringscribe::detail
