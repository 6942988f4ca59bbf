#include "os/thread_placement.hpp"

#include <sched.h>
#include <sys/resource.h>

#include <cerrno>
#include <string>
#include <system_error>

#include "os/process.hpp"

namespace ringscribe::detail {
namespace {

/// How the main thread was scheduled when the library was loaded. No later change is stored, and
/// the kernel keeps no record of an earlier one.
struct Beginning {
  bool known = false;
  cpu_set_t cpus{};
  int policy = SCHED_OTHER;
  sched_param priority{};
  int nice = 0;
};
constinit Beginning beginning;
static_assert(most_cpus <= CPU_SETSIZE);

/// The priority puts it before the static initializers of a program that the library is part of.
[[gnu::constructor(101)]] void note_beginning() noexcept {
  const int main_thread = process_id();
  beginning.policy = ::sched_getscheduler(main_thread);
  beginning.nice = ::getpriority(PRIO_PROCESS, static_cast<id_t>(main_thread));
  beginning.known = ::sched_getaffinity(main_thread, sizeof beginning.cpus, &beginning.cpus) == 0 &&
                    ::sched_getparam(main_thread, &beginning.priority) == 0;
}

bool set_nice(int nice) noexcept {
  return ::setpriority(PRIO_PROCESS, static_cast<id_t>(thread_id()), nice) == 0;
}

/// What the system refuses stays as the thread has inherited it.
void go_back_to_beginning(bool cpus, bool nice) noexcept {
  if (beginning.known) {
    if (cpus) {
      ::sched_setaffinity(0, sizeof beginning.cpus, &beginning.cpus);
    }
    if (::sched_getscheduler(0) != beginning.policy) {
      ::sched_setscheduler(0, beginning.policy, &beginning.priority);
    }
    if (nice) {
      set_nice(beginning.nice);
    }
  }
}

}  // namespace

void place_thread(const ThreadOptions& options) {
  go_back_to_beginning(options.cpus.empty(), !options.nice);
  if (!options.cpus.empty()) {
    cpu_set_t cpus{};
    for (const int cpu : options.cpus) {
      CPU_SET(static_cast<std::size_t>(cpu), &cpus);
    }
    if (::sched_setaffinity(0, sizeof cpus, &cpus) != 0) {
      const int error = errno;
      throw std::system_error(
          error, std::generic_category(),
          "ringscribe: the runtime's threads can run on none of the given cpus");
    }
  }
  if (options.nice && !set_nice(*options.nice)) {
    const int error = errno;
    throw std::system_error(error, std::generic_category(),
                            "ringscribe: the runtime's threads cannot have the nice value " +
                                std::to_string(*options.nice));
  }
}

void begin_helper_thread(const char* name) noexcept {
  set_os_thread_name(name);
  go_back_to_beginning(true, true);
}

}  // namespace ringscribe::detail
