#include "os/process_end.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <exception>
#include <memory>
#include <typeinfo>

#include "os/process.hpp"

namespace ringscribe::detail {
namespace {

std::string readable_name(const std::type_info& type) {
  int status = 0;
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, &status), std::free);
  return name ? name.get() : type.name();
}

/// `exit` destroys its thread's own objects first, and then calls its handlers from the latest
/// back. So a handler that one of those objects adds comes before every static destructor.
struct ExitWatch {
  ExitWatch() = default;
  ExitWatch(const ExitWatch&) = delete;
  ExitWatch& operator=(const ExitWatch&) = delete;
  ~ExitWatch() {
    if (thread_id() == process_id()) {
      first_at_exit([] {});
    }
  }
};

[[gnu::constructor]] void watch_for_exit() {
  static_cast<void>(process_failure());
  first_at_exit([] {});  // For an exit on another thread.
  thread_local const ExitWatch watch;
}

}  // namespace

Failure& process_failure() {
  static auto* const failure = new Failure;
  return *failure;
}

void note_uncaught_exceptions() {
  static const std::terminate_handler previous = std::set_terminate([] {
    if (const std::type_info* const type = abi::__cxa_current_exception_type()) {
      process_failure().note(readable_name(*type));
    }
    previous();
  });
}

void first_at_exit(void (*then)()) {
#ifdef __GLIBC__
  ::on_exit(
      [](int status, void* function) {
        if (const unsigned shown = static_cast<unsigned>(status) & 0xFFU; shown != 0) {
          process_failure().note("exit status " + std::to_string(shown));
        }
        reinterpret_cast<void (*)()>(function)();
      },
      reinterpret_cast<void*>(then));
#else
  std::atexit(then);  // Other C libraries do not tell the status.
#endif
}

}  // namespace ringscribe::detail
