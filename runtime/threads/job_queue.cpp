#include "threads/job_queue.hpp"

#include <utility>

#include "os/errors.hpp"

namespace ringscribe::detail {

void JobQueue::submit_to(const Offload& offload, std::function<void()> work,
                         Completion completion) {
  Job& job = jobs_.emplace_back(Job{std::move(completion), nullptr, false});
  try {
    offload(
        [&job, work = std::move(work)] {
          try {
            work();
          } catch (const std::exception&) {
            job.error = std::current_exception();
          }
        },
        [this, &job] {
          job.done = true;
          complete_ready();
        });
  } catch (...) {
    jobs_.pop_back();
    throw;
  }
}

void JobQueue::after_all(std::function<void()> then) {
  jobs_.push_back({[then = std::move(then)](const std::exception*) { then(); }, nullptr, true});
  complete_ready();
}

void JobQueue::complete_ready() {
  while (!jobs_.empty() && jobs_.front().done) {
    // Off the queue first, since a completion may add jobs.
    const Job job = std::move(jobs_.front());
    jobs_.pop_front();
    if (job.error) {
      with_exception(job.error, [&job](const std::exception& error) { job.completion(&error); });
    } else {
      job.completion(nullptr);
    }
  }
}

}  // namespace ringscribe::detail
