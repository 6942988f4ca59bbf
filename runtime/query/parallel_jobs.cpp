#include "query/parallel_jobs.hpp"

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "os/process.hpp"

namespace ringscribe::detail {
namespace {

class ReadingThreads {
 public:
  ReadingThreads(std::size_t count, const ReadingJob& job) : job_(job), outcomes_(count) {}
  ReadingThreads(const ReadingThreads&) = delete;
  ReadingThreads& operator=(const ReadingThreads&) = delete;

  ~ReadingThreads() {
    {
      const std::scoped_lock lock(mutex_);
      stopping_ = true;
    }
    room_.notify_all();
    for (std::thread& thread : threads_) {
      thread.join();
    }
  }

  /// Returns whether any thread could be started.
  bool start(std::size_t threads) {
    const SignalsBlocked blocked;
    try {
      while (threads_.size() < threads) {
        threads_.emplace_back([this] { work(); });
      }
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer will do
    }
    return !threads_.empty();
  }

  void deliver(const ReportHandler& on_report) {
    std::unique_lock lock(mutex_);
    while (awaited_ != outcomes_.size()) {
      Outcome& outcome = outcomes_[awaited_];
      news_.wait(lock, [&] { return outcome.done || !outcome.reports.empty(); });
      const std::vector<JobReport> reports = std::exchange(outcome.reports, {});
      const std::exception_ptr failure = outcome.failure;
      waiting_ -= reports.size();
      awaited_ += outcome.done ? 1 : 0;
      lock.unlock();
      room_.notify_all();
      std::ranges::for_each(reports, std::cref(on_report));
      if (failure) {
        std::rethrow_exception(failure);
      }
      lock.lock();
    }
  }

 private:
  struct Outcome {
    std::vector<JobReport> reports;
    std::exception_ptr failure;
    bool done = false;
  };

  struct Stopped : std::exception {};

  void work() {
    set_os_thread_name("ringscribe-read");
    std::unique_lock lock(mutex_);
    while (!stopping_ && started_ != outcomes_.size()) {
      const std::size_t index = started_++;
      lock.unlock();
      std::exception_ptr failure;
      try {
        job_(index, [this, index](const JobReport& report) { add(index, report); });
      } catch (...) {
        failure = std::current_exception();
      }
      lock.lock();
      outcomes_[index].failure = std::move(failure);
      outcomes_[index].done = true;
      tell_of(index);
    }
  }

  void add(std::size_t index, const JobReport& report) {
    constexpr std::size_t most_waiting = 1024;
    std::vector<JobReport>& reports = outcomes_[index].reports;
    std::unique_lock lock(mutex_);
    // The awaited job has room of its own, since the others' reports cannot leave before it ends.
    room_.wait(lock, [&] {
      return stopping_ || (index == awaited_ ? reports.size() : waiting_) < most_waiting;
    });
    if (stopping_) {
      throw Stopped();
    }
    reports.push_back(report);
    ++waiting_;
    tell_of(index);
  }

  void tell_of(std::size_t index) {
    if (index == awaited_) {
      news_.notify_one();
    }
  }

  const ReadingJob& job_;
  std::vector<std::thread> threads_;

  /// Guards all that follows.
  std::mutex mutex_;
  std::condition_variable news_;
  std::condition_variable room_;
  std::vector<Outcome> outcomes_;
  std::size_t started_ = 0;
  /// The job whose reports are delivered next.
  std::size_t awaited_ = 0;
  /// The number of reports in `outcomes_`.
  std::size_t waiting_ = 0;
  bool stopping_ = false;
};

}  // namespace

std::size_t reading_threads() noexcept {
  // Each has a buffer and an open file, and a few are enough to keep a disk busy.
  constexpr std::size_t most = 8;
  return std::min(usable_cores(), most);
}

void run_jobs(std::size_t count, const ReadingJob& job, const ReportHandler& on_report,
              std::size_t threads) {
  if (threads = std::min(threads, count); threads > 1) {
    if (ReadingThreads pool(count, job); pool.start(threads)) {
      pool.deliver(on_report);
      return;
    }
  }
  for (std::size_t index = 0; index < count; ++index) {
    job(index, on_report);
  }
}

}  // namespace ringscribe::detail
