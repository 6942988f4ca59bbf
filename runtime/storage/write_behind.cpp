#include "storage/write_behind.hpp"

#include <atomic>
#include <string_view>
#include <utility>

#include "os/waiting.hpp"

namespace ringscribe::detail {

struct WriteBehind::Job {
  Job(File& to, RecordBuffer given, std::shared_ptr<Job> before)
      : file(to), records(std::move(given)), previous(std::move(before)) {}

  /// Only the first call does anything.
  void run() noexcept {
    if (taken.exchange(true)) {
      return;
    }
    if (const auto before = std::move(previous); !before || before->finish()) {
      write(result.emplace());
    }
    done = true;
    ended.notify_all();
  }

  void write(Result& outcome) noexcept {
    try {
      for (const std::string_view bytes = records.finish(); outcome.done < bytes.size();) {
        outcome.done += file.write_some(bytes.substr(outcome.done));
      }
    } catch (const std::exception&) {
      outcome.error = std::current_exception();
    }
  }

  /// Returns whether all was written.
  bool finish() noexcept {
    run();
    while (!ended.wait_for(never, [this] { return done.load(); })) {
    }
    return result && !result->error;
  }

  File& file;
  RecordBuffer records;
  std::shared_ptr<Job> previous;
  std::optional<Result> result;
  // Sequentially consistent.
  std::atomic<bool> taken{false};
  std::atomic<bool> done{false};
  Notifier ended;
};

WriteBehind::~WriteBehind() {
  for (const auto& job : jobs_) {
    job->finish();
  }
}

void WriteBehind::begin(File& file, RecordBuffer& records, const Start& start) {
  const auto job = std::make_shared<Job>(file, std::exchange(records, std::exchange(spare_, {})),
                                         jobs_.empty() ? nullptr : jobs_.back());
  jobs_.push_back(job);
  size_ += job->records.size();
  start([job] { job->run(); });
}

RecordBuffer WriteBehind::end(std::optional<Result>& result) {
  const std::shared_ptr<Job> job = std::move(jobs_.front());
  jobs_.pop_front();
  job->finish();
  size_ -= job->records.size();
  result = job->result;
  return std::move(job->records);
}

void WriteBehind::keep_spare(RecordBuffer buffer) noexcept {
  buffer.clear();
  spare_ = std::move(buffer);
}

}  // namespace ringscribe::detail
