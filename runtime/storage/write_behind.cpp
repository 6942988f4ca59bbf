#include "storage/write_behind.hpp"

#include <string_view>
#include <utility>

#include "os/waiting.hpp"

namespace ringscribe::detail {

struct WriteBehind::Job {
  Job(File& to, RecordBuffer given) : file(to), records(std::move(given)) {}

  /// Only the first call does anything.
  void run() noexcept {
    if (taken.exchange(true)) {
      return;
    }
    try {
      for (const std::string_view bytes = records.finish(); result.done < bytes.size();) {
        result.done += file.write_some(bytes.substr(result.done));
      }
    } catch (const std::exception&) {
      result.error = std::current_exception();
    }
    done = true;
    ended.notify_all();
  }

  File& file;
  RecordBuffer records;
  Result result;
  // Sequentially consistent.
  std::atomic<bool> taken{false};
  std::atomic<bool> done{false};
  Notifier ended;
};

WriteBehind::~WriteBehind() {
  if (Result unwanted; job_) {
    end(unwanted);
  }
}

void WriteBehind::begin(File& file, RecordBuffer& records, const Start& start) {
  job_ = std::make_shared<Job>(file, std::exchange(records, std::exchange(spare_, {})));
  size_ = job_->records.size();
  start([job = job_] { job->run(); });
}

RecordBuffer WriteBehind::end(Result& result) {
  const std::shared_ptr<Job> job = std::move(job_);
  size_ = 0;
  job->run();
  while (!job->ended.wait_for(never, [&job] { return job->done.load(); })) {
  }
  result = std::move(job->result);
  return std::move(job->records);
}

void WriteBehind::keep_spare(RecordBuffer buffer) noexcept {
  buffer.clear();
  spare_ = std::move(buffer);
}

}  // namespace ringscribe::detail
