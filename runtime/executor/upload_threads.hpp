#pragma once

#include <cstddef>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "os/file_system.hpp"
#include "threads/thread_starter.hpp"
#include "upload/destination.hpp"

namespace ringscribe::detail {

/// What the uploads of one executor share. A call to a store may never return, so unlike the other
/// threads these are never joined, and their work must own all that it uses. They exist only while
/// there is work. Thread-safe.
class UploadThreads : public std::enable_shared_from_this<UploadThreads> {
 public:
  UploadThreads(std::shared_ptr<FileSystem> disk, std::shared_ptr<ThreadStarter> starter)
      : files(std::move(disk)), starter_(std::move(starter)) {}

  /// `work` must not throw. `progress` is its own, and lives as long as it does.
  void submit(std::function<void()> work, const UploadProgress& progress);
  /// Until when the work under way counts as advancing, for work that waits behind it.
  double advancing_until(double patience);
  /// When a store last answered any of the work, for work that waits behind it.
  double last_answer();
  /// Runs one request on a thread of its own, since all the others may be at work.
  void start_aside(std::function<void()> work) {
    starter_->start({"rs-upload", true}, std::move(work));
  }

  // Waits for a store that follow each other, as those for a run's sub-runs do, share one patience.
  // `now` is in steady seconds.
  /// Whether the wait for another spool has just spent it.
  bool has_just_given_up(const std::string& store, const std::filesystem::path& spool, double now);
  void give_up(const std::string& store, const std::filesystem::path& spool, double now);

  const std::shared_ptr<FileSystem> files;

 private:
  /// The longest pause between such waits, in seconds.
  static constexpr double same_wait = 1;

  struct Outage {
    double given_up = -never;
    /// The spool on which the whole patience was spent.
    std::filesystem::path spool;
  };
  struct Job {
    std::function<void()> work;
    const UploadProgress* progress;
  };

  void serve();

  std::shared_ptr<ThreadStarter> starter_;
  std::mutex mutex_;
  /// By the location of the store.
  std::map<std::string, Outage> outages_;
  std::deque<Job> jobs_;
  std::multiset<const UploadProgress*> running_;
  std::size_t threads_ = 0;
  double last_put_ = -never;
  double last_answer_ = -never;
};

}  // namespace ringscribe::detail
