#include "os/fatal_signals.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <mutex>
#include <string_view>

#include "os/clock.hpp"
#include "os/process.hpp"
#include "os/process_end.hpp"
#include "os/waiting.hpp"

namespace ringscribe::detail {
namespace {

/// Enough for the handlers that ours call, such as one that prints a backtrace.
constexpr std::size_t signal_stack_bytes = std::size_t{256} << 10;
/// How long a second thread leaves the first to end the process.
constexpr double seconds_for_the_first = 10;

// All of these atomics are sequentially consistent.
struct Fatal {
  int number;
  std::string_view name;
  /// Whether it is a crash, and not a request to stop. A program may handle a request and go on.
  bool is_crash;
  /// The action that ours stands in front of. It is written only while ours is not installed.
  struct sigaction previous{};
  /// Whether that action is a handler that always ends the process.
  bool previous_kills = false;
  std::atomic<bool> came_before{false};
  /// The last handler that was found not to be torch's, since finding out takes the loader's lock.
  void (*not_torchs)(int) = nullptr;
};

constinit std::array<Fatal, 12> fatals{{{SIGTERM, "SIGTERM", false},
                                        {SIGINT, "SIGINT", false},
                                        {SIGHUP, "SIGHUP", false},
                                        {SIGUSR1, "SIGUSR1", false},
                                        {SIGUSR2, "SIGUSR2", false},
                                        {SIGXCPU, "SIGXCPU", false},
                                        {SIGQUIT, "SIGQUIT", false},
                                        {SIGABRT, "SIGABRT", true},
                                        {SIGSEGV, "SIGSEGV", true},
                                        {SIGBUS, "SIGBUS", true},
                                        {SIGFPE, "SIGFPE", true},
                                        {SIGILL, "SIGILL", true}}};
/// Null while no signal is to be caught.
constinit std::atomic<SaveBeforeDeath> saver{nullptr};
constinit std::atomic<PostponeStop> postponer{nullptr};
/// The process, the thread and the signal of the handler that ends it, or 0. It names the process
/// so that a forked child does not take itself to be dying.
constinit std::atomic<std::uint64_t> death{0};
/// The process that has had a SIGTERM from its parent, or 0.
constinit std::atomic<int> stopped_by_parent{0};
/// Whether the program, or else its first writer, has said if signals are caught.
constinit std::atomic<bool> decided{false};
/// For changing actions. A fork holds it.
constinit std::mutex actions_mutex;
constinit bool has_caught = false;

/// In steady seconds, until when a thread may be saving ahead of a crash's earlier handler, and
/// until when that handler may be ending the process. They are times because it may never return.
constinit std::atomic<double> saving_until{0};
constinit std::atomic<double> handling_until{0};

Fatal& fatal_of(int number) noexcept { return *std::ranges::find(fatals, number, &Fatal::number); }

/// Blocks the requests to stop, and `also`, on this thread. Returns the mask that it had.
sigset_t hold_signals(int also = SIGTERM) noexcept {
  sigset_t held{};
  ::sigemptyset(&held);
  for (const Fatal& fatal : fatals) {
    if (!fatal.is_crash || fatal.number == also) {
      ::sigaddset(&held, fatal.number);
    }
  }
  sigset_t before{};
  ::pthread_sigmask(SIG_BLOCK, &held, &before);
  return before;
}

void set_mask(const sigset_t& mask) noexcept { ::pthread_sigmask(SIG_SETMASK, &mask, nullptr); }

/// A thread that forks holds all of the allocator's locks, so nothing could be saved while a
/// handler had stopped it.
[[gnu::constructor]] void prepare_actions_for_forks() {
  static sigset_t mask_before;  // Under the mutex.
  const auto before = [] {
    const sigset_t mask = hold_signals();
    actions_mutex.lock();
    mask_before = mask;
  };
  const auto after = [] {
    const sigset_t mask = mask_before;
    actions_mutex.unlock();
    set_mask(mask);
  };
  on_fork(before, after, after);
}

void wait_past(const std::atomic<double>& time) noexcept {
  while (steady_seconds() < time.load()) {
    sleep_a_millisecond();
  }
}

/// Linux has no id of more than 22 bits.
std::uint64_t death_of(int process, int thread, int signal) noexcept {
  return (static_cast<std::uint64_t>(process) << 32U) | (static_cast<std::uint64_t>(thread) << 8U) |
         static_cast<std::uint64_t>(signal);
}

bool is_this_process(std::uint64_t of_death) noexcept {
  return of_death != 0 && of_death >> 32U == static_cast<std::uint64_t>(process_id());
}

void on_fatal_signal(int number, siginfo_t* info, void* context) noexcept;

struct sigaction action_of(int number) noexcept {
  struct sigaction action{};
  ::sigaction(number, nullptr, &action);
  return action;
}

bool is_ours(const struct sigaction& action) noexcept {
  return action.sa_sigaction == on_fatal_signal;
}

bool is_handler(const struct sigaction& action) noexcept {
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

void set_default_action(int number) noexcept {
  const struct sigaction action{};
  ::sigaction(number, &action, nullptr);
}

void raise_now(int number) noexcept {
  set_default_action(number);
  sigset_t only{};
  ::sigemptyset(&only);
  ::sigaddset(&only, number);
  ::pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  static_cast<void>(::raise(number));
}

void save() noexcept {
  if (const SaveBeforeDeath save_now = saver.load()) {
    save_now();
  }
}

/// Only the first thread to get here saves, and the process dies of that thread's signal. Another
/// returns false if it has only a request: it may hold a lock that the saving needs.
bool save_for_the_last_time(int number) noexcept {
  hold_signals(number);
  const std::uint64_t own = death_of(process_id(), thread_id(), number);
  std::uint64_t first = death.load();
  if (!is_this_process(first) && death.compare_exchange_strong(first, own)) {
    save();
    return true;
  }
  if (!fatal_of(number).is_crash) {
    return false;
  }
  const double until = first >> 8U == own >> 8U ? 0 : steady_seconds() + seconds_for_the_first;
  while (steady_seconds() < until) {
    sleep_a_millisecond();
  }
  raise_now(static_cast<int>(first & 0xFFU));
  return true;
}

void die(const Fatal& fatal) noexcept {
  if (!fatal.is_crash) {
    raise_now(fatal.number);
  }
  // The signal stays pending until the handler returns, so a core dump shows where the crash was.
  set_default_action(fatal.number);
  static_cast<void>(::raise(fatal.number));
}

void call_previous(const Fatal& fatal, siginfo_t* info, void* context) noexcept {
  const struct sigaction& previous = fatal.previous;
  if ((static_cast<unsigned>(previous.sa_flags) & SA_RESETHAND) != 0) {
    set_default_action(fatal.number);
  }
  if ((previous.sa_flags & SA_SIGINFO) != 0) {
    previous.sa_sigaction(fatal.number, info, context);
  } else {
    previous.sa_handler(fatal.number);
  }
}

/// Runs the handler that a crash had before ours. Returns whether it has left the process to die.
bool previous_gives_up(Fatal& fatal, siginfo_t* info, void* context) noexcept {
  // It may never return. But if it has had this fault before, it is one that mends faults.
  if (!fatal.came_before.load() || fatal.number == SIGABRT) {
    const sigset_t mask = hold_signals(fatal.number);
    const double until = steady_seconds() + seconds_for_the_first;
    saving_until.store(until);
    handling_until.store(until);
    fatal.came_before.store(true);
    save();
    handling_until.store(steady_seconds() + 0.5);
    saving_until.store(0);
    set_mask(mask);
  }
  wait_past(saving_until);
  call_previous(fatal, info, context);
  const struct sigaction now = action_of(fatal.number);
  sigset_t pending{};
  ::sigpending(&pending);
  return now.sa_handler == SIG_DFL || (is_ours(now) && ::sigismember(&pending, fatal.number) == 1);
}

bool is_postponed(const Fatal& fatal, const siginfo_t* info) noexcept {
  const PostponeStop postpone = postponer.load();
  return postpone != nullptr && !fatal.is_crash && !process_is_dying() &&
         postpone(fatal.number, info != nullptr && info->si_pid == process_id());
}

void on_fatal_signal(int number, siginfo_t* info, void* context) noexcept {
  const int interrupted_errno = errno;
  Fatal& fatal = fatal_of(number);
  // The first process of a container does not die of what others send it.
  const bool survives = process_id() == 1 && !is_handler(fatal.previous) && info != nullptr &&
                        info->si_code <= 0 && (info->si_pid != 1 || !fatal.is_crash);
  if (number == SIGTERM && info != nullptr && info->si_pid == ::getppid()) {
    stopped_by_parent.store(process_id());
  }
  if (fatal.previous_kills) {
    if (save_for_the_last_time(number)) {
      call_previous(fatal, info, context);
      die(fatal);
    }
  } else if (const struct sigaction now = action_of(number);
             !fatal.is_crash && is_handler(now) &&
             !is_ours(now)) {  // NOLINT(bugprone-branch-clone)
    // A later handler has called this one in passing, and decides itself whether the process ends.
    save();
  } else if (is_postponed(fatal, info)) {
    // It comes again.
  } else if (survives) {
    save();  // SIGKILL usually follows.
  } else if ((!is_handler(fatal.previous) || previous_gives_up(fatal, info, context)) &&
             save_for_the_last_time(number)) {
    die(fatal);
  }
  errno = interrupted_errno;
}

Dl_info library_of(const void* address) noexcept {
  Dl_info library{};
  return ::dladdr(address, &library) != 0 ? library : Dl_info{};
}

bool is_torchs(Fatal& fatal, const struct sigaction& action) noexcept {
  if (!is_handler(action) || action.sa_handler == fatal.not_torchs) {
    return false;
  }
  const char* const name = library_of(reinterpret_cast<void*>(action.sa_handler)).dli_fname;
  if (name != nullptr && std::string_view(name).find("libtorch_python") != std::string_view::npos) {
    return true;
  }
  fatal.not_torchs = action.sa_handler;
  return false;
}

/// It is the only one of Python's own handlers that leaves its signal unblocked.
bool is_faulthandlers(const struct sigaction& action) noexcept {
  const void* const python = ::dlsym(RTLD_DEFAULT, "Py_IsInitialized");
  return python != nullptr && (action.sa_flags & SA_NODEFER) != 0 &&
         library_of(reinterpret_cast<void*>(action.sa_handler)).dli_fbase ==
             library_of(python).dli_fbase;
}

/// Under the mutex.
void take(Fatal& fatal, bool from_crash_handlers) noexcept {
  const struct sigaction found = action_of(fatal.number);
  // The first process of a container ignores requests, but SIGTERM tells it that its end is near.
  if (is_ours(found) || process_is_dying() ||
      (process_id() == 1 && !fatal.is_crash && fatal.number != SIGTERM)) {
    return;
  }
  const bool wraps = from_crash_handlers && fatal.is_crash && is_handler(found);
  const bool kills = is_torchs(fatal, found) || (wraps && is_faulthandlers(found));
  if (found.sa_handler != SIG_DFL && !kills && !wraps) {
    return;
  }
  fatal.previous = found;
  fatal.previous_kills = kills;
  struct sigaction ours{};
  ours.sa_sigaction = on_fatal_signal;
  ours.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  if (wraps) {
    // That handler must find the mask that it asked for, since it may raise, or jump out.
    ours.sa_flags |= found.sa_flags & SA_NODEFER;
    ours.sa_mask = found.sa_mask;
  }
  // The program may have set a handler of its own since the look above.
  if (struct sigaction replaced{};
      ::sigaction(fatal.number, &ours, &replaced) == 0 && replaced.sa_handler != found.sa_handler) {
    ::sigaction(fatal.number, &replaced, nullptr);
  }
}

}  // namespace

void catch_fatal_signals(SaveBeforeDeath save) {
  const std::scoped_lock lock(actions_mutex);
  decided.store(true);
  note_uncaught_exceptions();
  saver.store(save);
  for (Fatal& fatal : fatals) {
    // A later handler may pass its signal on to ours, and each would then call the other.
    take(fatal, !has_caught);
  }
  has_caught = true;
}

void catch_fatal_signals_by_default(SaveBeforeDeath save) {
  if (!decided.load()) {
    catch_fatal_signals(save);
  }
}

void release_fatal_signals() {
  const std::scoped_lock lock(actions_mutex);
  decided.store(true);
  saver.store(nullptr);
  bool all = true;
  for (const Fatal& fatal : fatals) {
    if (is_ours(action_of(fatal.number))) {
      ::sigaction(fatal.number, &fatal.previous, nullptr);
    } else if (fatal.is_crash) {
      all = false;
    }
  }
  has_caught = has_caught && !all;
}

bool catches_fatal_signals() noexcept { return saver.load() != nullptr; }

void retake_fatal_signals(bool may_wait) noexcept {
  if (!catches_fatal_signals()) {
    return;
  }
  const auto lock = may_wait ? std::unique_lock(actions_mutex)
                             : std::unique_lock(actions_mutex, std::try_to_lock);
  if (lock && catches_fatal_signals()) {
    for (Fatal& fatal : fatals) {
      take(fatal, false);
    }
  }
}

void postpone_stop_requests_by(PostponeStop postpone) noexcept { postponer.store(postpone); }

bool process_is_dying() noexcept { return is_this_process(death.load()); }

std::optional<Death> death_under_way() noexcept {
  if (!process_is_dying()) {
    return std::nullopt;
  }
  const Fatal& fatal = fatal_of(static_cast<int>(death.load() & 0xFFU));
  return Death{fatal.name, fatal.number == SIGTERM && stopped_by_parent.load() == process_id()};
}

void stop_if_dying() noexcept {
  if (!process_is_dying()) {
    wait_past(handling_until);
  }
  // A handler that ours calls may exit, on the thread that is to end the process.
  if (process_is_dying() && death.load() >> 8U != death_of(process_id(), thread_id(), 0) >> 8U) {
    // As a caller's wait, so that a binding gives up its lock, which an upload may need.
    const UninterruptedWaits uninterrupted;
    wait_until(never, [](double /*seconds*/) {
      sleep_a_millisecond();
      return false;
    });
  }
}

SignalStack::SignalStack() noexcept {
  if (stack_t present{};
      ::sigaltstack(nullptr, &present) != 0 || (present.ss_flags & SS_DISABLE) == 0) {
    return;
  }
  void* const memory = ::mmap(nullptr, signal_stack_bytes, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (memory != MAP_FAILED) {
    memory_ = memory;
    const stack_t stack{.ss_sp = memory, .ss_flags = 0, .ss_size = signal_stack_bytes};
    ::sigaltstack(&stack, nullptr);
  }
}

SignalStack::~SignalStack() {
  // If another stack has replaced it, its owner may yet put this one back, so it stays.
  const stack_t none{.ss_sp = nullptr, .ss_flags = SS_DISABLE, .ss_size = 0};
  if (stack_t present{}; memory_ != nullptr && ::sigaltstack(nullptr, &present) == 0 &&
                         present.ss_sp == memory_ && ::sigaltstack(&none, nullptr) == 0) {
    ::munmap(memory_, signal_stack_bytes);
  }
}

}  // namespace ringscribe::detail
