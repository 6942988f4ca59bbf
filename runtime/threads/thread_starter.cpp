#include "threads/thread_starter.hpp"

#include "enqueue/thread_state.hpp"
#include "os/process.hpp"
#include "os/status_of.hpp"
#include "os/thread_placement.hpp"

namespace ringscribe::detail {
namespace {

void print_thrown(const std::exception_ptr& thrown) noexcept {
  try {
    std::rethrow_exception(thrown);
  } catch (const std::exception& error) {
    print_diagnostic(message_of(error));
  } catch (...) {
    print_diagnostic("on_start threw an exception");
  }
}

}  // namespace

std::thread ThreadStarter::start(const char* name, std::function<void()> work) {
  const UninterruptedLock lock(mutex_);  // The thread inherits its mask of signals.
  std::thread thread([self = shared_from_this(), name, work = std::move(work)] {
    self->begin(name);
    work();
  });
  ++starting_;
  return thread;
}

void ThreadStarter::begin(const char* name) noexcept {
  mark_runtime_thread();
  set_os_thread_name(name);
  std::exception_ptr failure;
  try {
    place_thread(options_);
    std::unique_lock lock(mutex_);
    if (options_.on_start && !stopped_) {
      lock.unlock();
      options_.on_start();
    }
  } catch (...) {
    failure = std::current_exception();
  }
  {
    const std::scoped_lock lock(mutex_);
    if (failure_ == nullptr && failure != nullptr) {
      failure_ = std::move(failure);
      if (prints_) {
        print_thrown(failure_);
      }
    }
    --starting_;
  }
  begun_.notify_all();
}

void ThreadStarter::print_failure() {
  const UninterruptedLock lock(mutex_);
  prints_ = true;
  if (failure_ != nullptr) {
    print_thrown(failure_);
  }
}

void ThreadStarter::await_begun(double deadline) {
  const auto all_begun = [this] {
    const UninterruptedLock lock(mutex_);
    return starting_ == 0;
  };
  const UninterruptedWaits uninterrupted;
  wait_until(deadline, [&](double seconds) { return begun_.wait_for(seconds, all_begun); });
}

void ThreadStarter::stop() {
  if (options_.on_start) {
    {
      const UninterruptedLock lock(mutex_);
      stopped_ = true;
    }
    await_begun(steady_seconds() + 10);  // An interpreter that is ending may never run its hook.
  }
}

void ThreadStarter::await() {
  if (options_.cpus.empty() && !options_.nice && !options_.on_start) {
    return;
  }
  await_begun(never);
  const UninterruptedLock lock(mutex_);
  prints_ = true;  // Threads for uploads start later.
  if (failure_ != nullptr) {
    std::rethrow_exception(failure_);
  }
}

}  // namespace ringscribe::detail
