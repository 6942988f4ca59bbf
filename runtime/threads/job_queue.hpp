#pragma once

#include <deque>
#include <exception>
#include <functional>
#include <utility>

namespace ringscribe::detail {

/// Runs `work` on another thread, and then `then` back on the caller's strand.
using Offload = std::function<void(std::function<void()> work, std::function<void()> then)>;

/// Work that runs in parallel off a strand, and completes on it in the order given. It must be idle
/// when it is destroyed. Only that strand uses it.
class JobQueue {
 public:
  /// Receives what the work threw, or null.
  using Completion = std::function<void(const std::exception* error)>;

  explicit JobQueue(Offload offload) : offload_(std::move(offload)) {}

  void submit(std::function<void()> work, Completion completion) {
    submit_to(offload_, std::move(work), std::move(completion));
  }
  void submit_to(const Offload& offload, std::function<void()> work, Completion completion);

  [[nodiscard]] bool idle() const noexcept { return jobs_.empty(); }

  /// Calls `then` once all jobs so far have completed: at once, if there are none.
  void after_all(std::function<void()> then);

 private:
  struct Job {
    Completion completion;
    std::exception_ptr error;
    bool done = false;
  };

  void complete_ready();

  Offload offload_;
  /// A deque, because running work refers to its job.
  std::deque<Job> jobs_;
};

}  // namespace ringscribe::detail
