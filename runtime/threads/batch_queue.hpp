#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "threads/job_queue.hpp"

namespace ringscribe::detail {

/// Slow work of which one batch runs at a time. All that is requested while it runs shares the next
/// batch, so at most one waits. Only its writer's strand uses it.
class BatchQueue {
 public:
  struct Batch {
    std::function<void()> work;
    JobQueue::Completion completion;
  };

  /// `take_batch` gathers all that has been requested since it was last called.
  BatchQueue(Offload offload, std::function<Batch()> take_batch)
      : jobs_(std::move(offload)), take_batch_(std::move(take_batch)) {}

  void request() {
    requested_ = true;
    if (!running_) {
      start();
    }
  }

  /// Calls `then` once all that was requested so far is done: at once, if it is.
  void after_all(std::function<void()> then) {
    if (requested_) {
      waiting_for_next_.push_back(std::move(then));
    } else {
      jobs_.after_all(std::move(then));
    }
  }

 private:
  void start() {
    requested_ = false;
    Batch batch = take_batch_();
    jobs_.submit(std::move(batch.work),
                 [this, completion = std::move(batch.completion)](const std::exception* error) {
                   running_ = false;
                   completion(error);
                   if (requested_ && !running_) {
                     start();
                   }
                 });
    running_ = true;
    for (auto& then : std::exchange(waiting_for_next_, {})) {
      jobs_.after_all(std::move(then));
    }
  }

  JobQueue jobs_;
  std::function<Batch()> take_batch_;
  std::vector<std::function<void()>> waiting_for_next_;
  bool running_ = false;
  bool requested_ = false;
};

}  // namespace ringscribe::detail
