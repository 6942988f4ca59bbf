#include "threads/job_queue.hpp"

#include <list>
#include <utility>

#include "os/errors.hpp"

namespace ringscribe::detail {
namespace {

class SerialOffload : public std::enable_shared_from_this<SerialOffload> {
 public:
  explicit SerialOffload(Offload offload) : offload_(std::move(offload)) {}

  void add(std::function<void()> work, std::function<void()> then) {
    waiting_.emplace_back(std::move(work), std::move(then));
    start_next();
  }

 private:
  void start_next() {
    if (running_ || waiting_.empty()) {
      return;
    }
    auto [work, then] = std::move(waiting_.front());
    waiting_.pop_front();
    offload_(std::move(work), [self = shared_from_this(), done = std::move(then)] {
      self->running_ = false;
      self->start_next();
      done();
    });
    running_ = true;
  }

  Offload offload_;
  std::list<std::pair<std::function<void()>, std::function<void()>>> waiting_;
  bool running_ = false;
};

}  // namespace

Offload one_at_a_time(Offload offload) {
  return [serial = std::make_shared<SerialOffload>(std::move(offload))](
             std::function<void()> work, std::function<void()> then) {
    serial->add(std::move(work), std::move(then));
  };
}

void JobQueue::submit(std::function<void()> work, Completion completion) {
  Job& job = jobs_.emplace_back(Job{std::move(completion), nullptr, false});
  try {
    offload_(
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
