#include "executor/upload_threads.hpp"

#include <algorithm>

namespace ringscribe::detail {

void UploadThreads::submit(std::function<void()> work, const UploadProgress& progress) {
  constexpr std::size_t most_threads = 4;
  const std::scoped_lock lock(mutex_);
  if (threads_ < most_threads) {
    start_aside([self = shared_from_this()] { self->serve(); });
    ++threads_;
  }
  jobs_.push_back({std::move(work), &progress});
}

void UploadThreads::serve() {
  for (;;) {
    Job job{};  // Destroyed without the lock, since it may own the last share of a store.
    std::unique_lock lock(mutex_);
    if (jobs_.empty()) {
      --threads_;
      return;
    }
    job = std::move(jobs_.front());
    jobs_.pop_front();
    const auto entry = running_.insert(job.progress);
    lock.unlock();
    job.work();
    lock.lock();
    running_.erase(entry);
    last_put_ = std::max(last_put_, job.progress->last_put.load(std::memory_order_relaxed));
    last_answer_ =
        std::max(last_answer_, job.progress->last_answer.load(std::memory_order_relaxed));
  }
}

bool UploadThreads::has_just_given_up(const std::string& store, const std::filesystem::path& spool,
                                      double now) {
  const std::scoped_lock lock(mutex_);
  const Outage& outage = outages_[store];
  return now < outage.given_up + same_wait && outage.spool != spool;
}

void UploadThreads::give_up(const std::string& store, const std::filesystem::path& spool,
                            double now) {
  const std::scoped_lock lock(mutex_);
  Outage& outage = outages_[store];
  outage = {now, now < outage.given_up + same_wait ? outage.spool : spool};
}

double UploadThreads::last_answer() {
  const std::scoped_lock lock(mutex_);
  double last = last_answer_;
  for (const UploadProgress* const progress : running_) {
    last = std::max({last, progress->last_answer.load(std::memory_order_relaxed),
                     progress->last_probe.load(std::memory_order_relaxed)});
  }
  return last;
}

double UploadThreads::advancing_until(double patience) {
  const std::scoped_lock lock(mutex_);
  double until = last_put_ + patience;
  for (const UploadProgress* const progress : running_) {
    until = std::max(until, progress->advancing_until(patience));
  }
  return until;
}

}  // namespace ringscribe::detail
