#include "handles/executors.hpp"

#include <mutex>
#include <thread>
#include <utility>

#include "enqueue/thread_state.hpp"
#include "os/process.hpp"
#include "os/thread_placement.hpp"
#include "os/waiting.hpp"

namespace ringscribe::detail {
namespace {

/// A fork holds `mutex`, so that the child finds it free and the rest whole.
struct Executors {
  std::mutex mutex;
  std::shared_ptr<Executor> default_executor;
  std::vector<std::weak_ptr<Executor>> own;
};

/// Made when the library is loaded, and never destroyed.
[[gnu::constructor]] Executors& executors() {
  static Executors* const instance = [] {
    on_fork([] { executors().mutex.lock(); }, [] { executors().mutex.unlock(); },
            [] {
              executors().own.clear();
              executors().mutex.unlock();
            });
    return new Executors;
  }();
  return *instance;
}

/// Under the mutex.
std::shared_ptr<Executor> start_listed(const RuntimeOptions& options,
                                       std::shared_ptr<FileSystem> files) {
  const std::shared_ptr<Executor> started(new Executor(options, std::move(files)),
                                          [](Executor* executor) {
                                            if (!executor->inherited()) {
                                              off_runtime_threads([executor] { delete executor; });
                                            }
                                          });
  std::erase_if(executors().own, [](const auto& one) { return one.expired(); });
  executors().own.push_back(started);
  return started;
}

}  // namespace

std::shared_ptr<Executor> start_executor(const RuntimeOptions& options,
                                         std::shared_ptr<FileSystem> files) {
  const std::scoped_lock lock(executors().mutex);
  return start_listed(options, std::move(files));
}

std::shared_ptr<Executor> default_executor() {
  const std::scoped_lock lock(executors().mutex);
  std::shared_ptr<Executor>& executor = executors().default_executor;
  if (!executor) {
    executor = start_listed({}, local_file_system());
  }
  return executor;
}

std::vector<std::shared_ptr<Executor>> own_executors() {
  std::vector<std::shared_ptr<Executor>> live;
  const std::scoped_lock lock(executors().mutex);
  for (const auto& one : executors().own) {
    if (auto executor = one.lock()) {
      live.push_back(std::move(executor));
    }
  }
  return live;
}

void off_runtime_threads(std::function<void()> work, bool detach) {
  if (detach || on_runtime_thread()) {
    const SignalsBlocked blocked;
    std::thread([work = std::move(work)] {
      begin_helper_thread("ringscribe-end");
      work();
    }).detach();
  } else {
    const UninterruptedWaits uninterrupted;
    work();
  }
}

}  // namespace ringscribe::detail
