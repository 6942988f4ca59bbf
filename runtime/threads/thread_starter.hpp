#pragma once

#include <pthread.h>

#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "os/waiting.hpp"
#include "ringscribe/options.hpp"

namespace ringscribe::detail {

struct ThreadKind {
  const char* name;
  /// Whether it runs the program's code, which may need a stack of the usual size. The others get a
  /// small one, since `mlockall` makes all of it resident.
  bool runs_handlers = false;
};

/// Unlike a `std::thread`, it can choose its stack, and is detached if it is not joined.
class Thread {
 public:
  Thread() = default;
  Thread(ThreadKind kind, std::function<void()> work);
  Thread(Thread&& other) noexcept : id_(std::exchange(other.id_, std::nullopt)) {}
  Thread& operator=(Thread&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;
  ~Thread();

  void join() noexcept;

 private:
  std::optional<pthread_t> id_;
};

/// Starts the threads of one runtime. Thread-safe. It must be owned by a `shared_ptr`.
class ThreadStarter : public std::enable_shared_from_this<ThreadStarter> {
 public:
  explicit ThreadStarter(ThreadOptions options) : options_(std::move(options)) {}

  /// The thread takes no signals. It is named and placed, and calls `on_start`, before `work`. It
  /// does the work even if one of those fails.
  Thread start(ThreadKind kind, std::function<void()> work);
  [[nodiscard]] bool has_options() const noexcept {
    return !options_.cpus.empty() || options_.nice || options_.on_start;
  }

  /// Waits until the threads so far have come to their work, and throws the first failure.
  void await();
  /// Ends the calls of `on_start`, whose captures need not outlive the runtime.
  void stop();
  /// Has the first failure printed, now or when it comes, for a caller that cannot wait.
  void print_failure();

 private:
  void begin(const char* name) noexcept;
  void await_begun(double deadline);

  const ThreadOptions options_;
  Notifier begun_;
  std::mutex mutex_;
  std::size_t starting_ = 0;
  std::exception_ptr failure_;
  bool prints_ = false;
  bool stopped_ = false;
};

}  // namespace ringscribe::detail
