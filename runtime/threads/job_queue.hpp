#pragma once

#include <deque>
#include <exception>
#include <functional>
#include <memory>

namespace ringscribe::detail {

/// Runs `work` on another thread, and then `then` back on the executor's.
using Offload = std::function<void(std::function<void()> work, std::function<void()> then)>;

/// An offload whose jobs run one at a time, in order, however many threads `offload` has. Each goes
/// to the back of the line of those threads, so several such offloads take turns.
Offload one_at_a_time(Offload offload);

/// Work that runs in parallel off the executor's thread, and completes on it in the order given.
/// It must be idle when it is destroyed. Only the executor's thread uses it.
class JobQueue {
 public:
  /// Receives what the work threw, or null.
  using Completion = std::function<void(const std::exception* error)>;

  explicit JobQueue(Offload offload) : offload_(std::move(offload)) {}

  void submit(std::function<void()> work, Completion completion);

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
