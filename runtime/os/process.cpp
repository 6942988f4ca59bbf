#include "os/process.hpp"

#include <dlfcn.h>
#include <linux/membarrier.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <system_error>
#include <thread>

namespace ringscribe::detail {
namespace {

void check(int error, const char* message) {
  if (error != 0) {
    throw std::system_error(error, std::generic_category(), message);
  }
}

/// It orders nothing, and never goes back.
constinit std::atomic<bool> fences_refused{false};

bool ask_for_fence() noexcept {
  const auto ask = [](int command) { return ::syscall(SYS_membarrier, command, 0, 0) == 0; };
  return ask(MEMBARRIER_CMD_PRIVATE_EXPEDITED) ||
         (ask(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) && ask(MEMBARRIER_CMD_PRIVATE_EXPEDITED));
}

/// When the library is loaded, since registering is slow once there are threads.
[[gnu::constructor]] void register_for_fences() noexcept {
  if (!ask_for_fence()) {
    fences_refused.store(true, std::memory_order_relaxed);
  }
}

}  // namespace

int process_id() noexcept { return ::getpid(); }

int thread_id() noexcept { return static_cast<int>(::syscall(SYS_gettid)); }

bool process_exists(int id) noexcept { return id > 0 && (::kill(id, 0) == 0 || errno == EPERM); }

std::string process_id_space() {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  std::error_code error;
  const auto container = std::filesystem::read_symlink("/proc/self/ns/pid", error);
  return boot.empty() || error ? "" : boot + container.native();
}

std::size_t usable_cores() noexcept {
  cpu_set_t cores;
  const bool known = ::sched_getaffinity(0, sizeof cores, &cores) == 0;
  return known ? static_cast<std::size_t>(CPU_COUNT(&cores)) : 1;
}

std::string host_name() {
  std::array<char, 256> name{};
  return ::gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "";
}

std::string environment_variable(const char* name) {
  const char* const value =
      std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing here sets one
  return value != nullptr ? value : "";
}

void print_diagnostic(std::string_view message) noexcept {
  std::fprintf(stderr, "ringscribe: %.*s\n", static_cast<int>(message.size()), message.data());
}

void print_output(std::string_view text) noexcept {
  // Not through stdio, whose buffer the process's exit would wait to write.
  std::fflush(stdout);
  while (!text.empty()) {
    if (const ssize_t count = ::write(STDOUT_FILENO, text.data(), text.size()); count >= 0) {
      text.remove_prefix(static_cast<std::size_t>(count));
    } else if (pollfd room{STDOUT_FILENO, POLLOUT, 0}; errno == EAGAIN) {
      ::poll(&room, 1, -1);
    } else if (errno != EINTR) {
      return;
    }
  }
}

std::string local_time_stamp() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  ::localtime_r(&now, &local);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y%m%d_%H%M%S", &local)};
}

void set_os_thread_name(const char* name) noexcept { ::pthread_setname_np(::pthread_self(), name); }

bool os_thread_name_starts_with(std::string_view start) noexcept {
  std::array<char, 17> name{};
  return ::prctl(PR_GET_NAME, name.data()) == 0 && std::string_view(name.data()).starts_with(start);
}

void allow_all_descriptors() noexcept {
  if (rlimit limit{}; ::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &limit);
  }
}

bool can_fence_all_threads() noexcept { return !fences_refused.load(std::memory_order_relaxed); }

void fence_all_threads() noexcept {
  if (ask_for_fence()) {
    return;
  }
  // This is a full fence too. All that another thread's fence would do is to empty its processor's
  // store buffer. That happens by itself in far less time than this, or as the thread is suspended.
  fences_refused.exchange(true);
  constexpr std::chrono::microseconds grace(200);
  std::this_thread::sleep_for(grace);
}

void pin_this_module() noexcept {
  if (Dl_info module{}; ::dladdr(reinterpret_cast<void*>(&pin_this_module), &module) != 0) {
    ::dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  }
}

void on_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  check(::pthread_atfork(before, in_parent, in_child), "ringscribe: cannot watch for forks");
}

SignalsBlocked::SignalsBlocked() noexcept {
  sigset_t signals{};
  ::sigfillset(&signals);
  // A fault must still reach the program's crash handler.
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) {
    ::sigdelset(&signals, fault);
  }
  ::pthread_sigmask(SIG_BLOCK, &signals, &previous_);
}

SignalsBlocked::~SignalsBlocked() { ::pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

ThreadExitHook::ThreadExitHook(void (*function)(void*)) {
  check(::pthread_key_create(&key_, function), "ringscribe: cannot create a thread key");
}

void ThreadExitHook::arm(void* argument) const {
  check(::pthread_setspecific(key_, argument), "ringscribe: cannot set a thread key");
}

}  // namespace ringscribe::detail
