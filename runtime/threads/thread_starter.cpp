#include "threads/thread_starter.hpp"

#include <cerrno>
#include <system_error>
#include <tuple>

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

Thread::Thread(ThreadKind kind, std::function<void()> work) {
  constexpr std::size_t small_stack = std::size_t{1} << 20;
  auto own = std::make_unique<std::function<void()>>(std::move(work));
  const auto run = [](void* given) -> void* {
    (*std::unique_ptr<std::function<void()>>(static_cast<std::function<void()>*>(given)))();
    return nullptr;
  };
  pthread_attr_t attributes{};
  ::pthread_attr_init(&attributes);
  ::pthread_attr_setstacksize(&attributes, small_stack);
  pthread_t id{};
  int error = kind.runs_handlers ? EINVAL : ::pthread_create(&id, &attributes, run, own.get());
  ::pthread_attr_destroy(&attributes);
  // A program's thread-local variables may not fit a small stack.
  error = error == EINVAL ? ::pthread_create(&id, nullptr, run, own.get()) : error;
  if (error != 0) {
    throw std::system_error(error, std::generic_category(), "ringscribe: cannot start a thread");
  }
  std::ignore = own.release();
  id_ = id;
}

Thread::~Thread() {
  if (id_) {
    ::pthread_detach(*id_);
  }
}

void Thread::join() noexcept {
  if (const auto id = std::exchange(id_, std::nullopt)) {
    ::pthread_join(*id, nullptr);
  }
}

Thread ThreadStarter::start(ThreadKind kind, std::function<void()> work) {
  kind.runs_handlers = kind.runs_handlers || options_.on_start;
  const UninterruptedLock lock(mutex_);  // The thread inherits its mask of signals.
  Thread thread(kind, [self = shared_from_this(), name = kind.name, work = std::move(work)] {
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
  if (!has_options()) {
    return;
  }
  await_begun(never);
  const UninterruptedLock lock(mutex_);
  prints_ = true;  // Further threads may start later.
  if (failure_ != nullptr) {
    std::rethrow_exception(failure_);
  }
}

}  // namespace ringscribe::detail
