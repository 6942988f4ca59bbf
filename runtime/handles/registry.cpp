#include "handles/registry.hpp"

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "enqueue/key_pool.hpp"
#include "enqueue/rule.hpp"
#include "enqueue/thread_state.hpp"
#include "os/process.hpp"

namespace ringscribe::detail {
namespace {

struct OpenWriter {
  std::shared_ptr<WriterState> state;
  std::shared_ptr<Executor> executor;
};

struct Registry {
  /// Also held around `keys`, so that a fork never copies that pool's lock while it is taken.
  std::mutex mutex;
  KeyPool keys{16, "writers"};
  std::map<std::uint64_t, OpenWriter> writers;
  std::shared_ptr<Executor> default_executor;
};

/// The release in `registry` pairs with the acquire in `close_at_exit`.
constinit std::atomic<Registry*> started_registry{nullptr};

Registry& registry();

void abandon_writers_in_child() {
  for (const auto& [key, writer] : registry().writers) {
    writer.state->closed.store(true, std::memory_order_relaxed);
  }
  registry().mutex.unlock();
}

/// Never destroyed, so that static destructors and detached threads can still use it.
Registry& registry() {
  static Registry* const instance = [] {
    auto* const made = new Registry;
    on_fork([] { registry().mutex.lock(); }, [] { registry().mutex.unlock(); },
            abandon_writers_in_child);
    started_registry.store(made, std::memory_order_release);
    return made;
  }();
  return *instance;
}

std::vector<OpenWriter> all_writers() {
  const std::scoped_lock lock(registry().mutex);
  std::vector<OpenWriter> writers;
  for (const auto& [key, writer] : registry().writers) {
    writers.push_back(writer);
  }
  return writers;
}

/// Runs after the program's static destructors, which may therefore still record. Without the
/// priority it would run before those of a shared object that this library is linked into.
[[gnu::destructor(101)]] void close_at_exit() {
  if (started_registry.load(std::memory_order_acquire) != nullptr) {
    for (const OpenWriter& writer : all_writers()) {
      const auto close = [&writer] { close_writer(*writer.state, *writer.executor); };
      if (on_runtime_thread() && !writer.executor->runs_this_thread()) {
        std::thread(close).join();  // A handler called exit. The other runtimes can still finish.
      } else {
        close();
      }
    }
  }
}

/// A handler can let go of a last handle, and its thread must not wait for itself.
void off_runtime_threads(std::function<void()> work) {
  if (on_runtime_thread()) {
    std::thread(std::move(work)).detach();
  } else {
    work();
  }
}

void forget_writer(std::uint64_t key) {
  decltype(Registry::writers)::node_type forgotten;  // Destroyed after the lock is released.
  const std::scoped_lock lock(registry().mutex);
  forgotten = registry().writers.extract(key);
  registry().keys.give_back(key);
}

}  // namespace

std::shared_ptr<WriterHead> open_writer(const std::shared_ptr<WriterState>& writer,
                                        const std::shared_ptr<Executor>& executor) {
  writer->executor = executor.get();
  writer->intake = executor->intake();
  {
    const std::scoped_lock lock(registry().mutex);
    writer->key = registry().keys.take();
    writer->direct_key = RuleAccess::always(writer->options.record_if) ? writer->key : no_key;
    registry().writers.emplace(writer->key, OpenWriter{writer, executor});
  }
  try {
    executor->open(writer);
  } catch (...) {
    forget_writer(writer->key);
    throw;
  }
  // The registry owns the state and the executor until `forget_writer`.
  return {static_cast<WriterHead*>(writer.get()), [state = writer.get()](WriterHead*) {
            if (!state->executor->inherited()) {
              off_runtime_threads([state] {
                // Closed first, because an exit can wait only for a run that is not yet released.
                close_writer(*state, *state->executor);
                state->executor->await(*state, {Barrier::Goal::release});
                forget_writer(state->key);
              });
            }
          }};
}

Status close_writer(WriterState& writer, Executor& executor) {
  writer.closed.store(true, std::memory_order_relaxed);
  return executor.await(writer, {Barrier::Goal::close});
}

std::vector<std::shared_ptr<WriterState>> open_writers(const Executor& executor) {
  std::vector<std::shared_ptr<WriterState>> states;
  for (const OpenWriter& writer : all_writers()) {
    if (writer.executor.get() == &executor &&
        !writer.state->closed.load(std::memory_order_relaxed)) {
      states.push_back(writer.state);
    }
  }
  return states;
}

std::shared_ptr<Executor> start_executor(const RuntimeOptions& options,
                                         std::shared_ptr<FileSystem> files) {
  return {new Executor(options, std::move(files)), [](Executor* executor) {
            if (!executor->inherited()) {
              off_runtime_threads([executor] { delete executor; });
            }
          }};
}

std::shared_ptr<Executor> default_executor() {
  const std::scoped_lock lock(registry().mutex);
  std::shared_ptr<Executor>& executor = registry().default_executor;
  if (!executor || executor->inherited()) {
    executor = start_executor({}, local_file_system());
  }
  return executor;
}

}  // namespace ringscribe::detail
