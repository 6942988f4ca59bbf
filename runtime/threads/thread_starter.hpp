#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "os/waiting.hpp"
#include "ringscribe/options.hpp"

namespace ringscribe::detail {

/// Starts the threads of one runtime. Thread-safe. It must be owned by a `shared_ptr`.
class ThreadStarter : public std::enable_shared_from_this<ThreadStarter> {
 public:
  explicit ThreadStarter(ThreadOptions options) : options_(std::move(options)) {}

  /// The thread takes no signals. It is named and placed, and calls `on_start`, before `work`. It
  /// does the work even if one of those fails.
  std::thread start(const char* name, std::function<void()> work);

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
