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
#include "os/errors.hpp"
#include "os/process.hpp"
#include "os/waiting.hpp"

namespace ringscribe::detail {
namespace {

struct OpenWriter {
  std::shared_ptr<WriterState> state;
  std::shared_ptr<Executor> executor;
};

/// A fork holds `mutex`, so that the child finds it free and the rest whole.
struct Registry {
  std::mutex mutex;
  KeyPool keys{16, "writers"};
  std::map<std::uint64_t, OpenWriter> writers;
  std::shared_ptr<Executor> default_executor;
  bool exiting = false;
  /// Held while a successor is opened, which takes other locks that a fork holds. So a child gets
  /// a new one instead.
  std::mutex* succession = new std::mutex;
};

Registry& registry();

void abandon_writers_in_child() {
  for (const auto& [key, writer] : registry().writers) {
    if (!writer.state->closed.exchange(true, std::memory_order_relaxed)) {
      writer.state->succeedable.store(true, std::memory_order_relaxed);
    }
  }
  ThreadState::forget_inherited();
  registry().succession = new std::mutex;
  registry().mutex.unlock();
}

/// Made when the library is loaded, so that a fork never finds it half made. Never destroyed, so
/// that static destructors and detached threads can still use it.
[[gnu::constructor]] Registry& registry() {
  static Registry* const instance = [] {
    pin_this_module();
    on_fork([] { registry().mutex.lock(); }, [] { registry().mutex.unlock(); },
            abandon_writers_in_child);
    return new Registry;
  }();
  return *instance;
}

/// Those of this process.
std::vector<OpenWriter> all_writers() {
  const std::scoped_lock lock(registry().mutex);
  std::vector<OpenWriter> writers;
  for (const auto& [key, writer] : registry().writers) {
    if (!writer.executor->inherited()) {
      writers.push_back(writer);
    }
  }
  return writers;
}

Status shut(WriterState& writer, const Barrier& barrier) {
  writer.closed.store(true, std::memory_order_relaxed);
  fence_all_threads();
  return writer.executor->await(writer, barrier);
}

void shut_all(const Barrier& barrier) {
  const UninterruptedWaits uninterrupted;
  for (const OpenWriter& writer : all_writers()) {
    if (!writer.state->given_up.load(std::memory_order_relaxed)) {
      shut(*writer.state, barrier);
    }
  }
}

/// Runs after the program's static destructors, which may therefore still record. Without the
/// priority it would run before those of a shared object that this library is linked into.
[[gnu::destructor(101)]] void close_at_exit() {
  {
    const std::scoped_lock lock(registry().mutex);
    registry().exiting = true;
  }
  if (on_runtime_thread()) {
    // A handler called exit. Its thread is lost to the runtime, but the draining one is not.
    std::thread(shut_all, Barrier{.goal = Goal::close, .after_handlers = false}).join();
  } else {
    close_all_writers();
  }
}

/// A handler can let go of a last handle, and its thread must not wait for itself.
void off_runtime_threads(std::function<void()> work, bool detach = false) {
  if (detach || on_runtime_thread()) {
    const SignalsBlocked blocked;
    std::thread(std::move(work)).detach();
  } else {
    const UninterruptedWaits uninterrupted;
    work();
  }
}

void forget_writer(std::uint64_t key) {
  decltype(Registry::writers)::node_type forgotten;  // Destroyed after the lock is released.
  const std::scoped_lock lock(registry().mutex);
  forgotten = registry().writers.extract(key);
  registry().keys.give_back(key);
}

void on_last_handle(WriterState& writer) {
  if (writer.executor->inherited()) {
    writer.succeedable.store(false, std::memory_order_relaxed);
    writer.successor_handle.reset();
    return;
  }
  off_runtime_threads(
      [&writer] {
        // Closed first, because an exit can wait only for a run that is not yet released.
        shut(writer, {Goal::finish});
        writer.executor->await(writer, {Goal::release});
        forget_writer(writer.key);
      },
      writer.given_up.load(std::memory_order_relaxed));
}

std::shared_ptr<WriterHead> open_in_sub_run(const WriterState& inherited) {
  const auto state = std::make_shared<WriterState>();
  state->series.header.stamp_kind = inherited.series.header.stamp_kind;
  state->options = inherited.options;
  state->directory = inherited.directory / ("fork-" + std::to_string(process_id()));
  if (const auto step = inherited.step()) {
    state->set_step(*step);
  }
  std::unique_lock lock(registry().mutex);
  std::shared_ptr<Executor> executor = registry().writers.at(inherited.key).executor;
  lock.unlock();
  auto handle = open_writer(state, current_executor(std::move(executor)));
  state->series.declare_as_in(inherited.series);
  return handle;
}

}  // namespace

std::shared_ptr<WriterHead> open_writer(const std::shared_ptr<WriterState>& writer,
                                        const std::shared_ptr<Executor>& executor) {
  writer->executor = executor.get();
  writer->queues = executor->queues();
  writer->inline_rule = RuleAccess::inline_rule(writer->options.record_if);
  {
    const std::scoped_lock lock(registry().mutex);
    if (registry().exiting) {
      return nullptr;  // Nothing would write what it accepted.
    }
    writer->key = registry().keys.take();
    writer->series.header.writer = writer->id();
    registry().writers.emplace(writer->key, OpenWriter{writer, executor});
  }
  try {
    executor->open(writer);
  } catch (...) {
    forget_writer(writer->key);
    throw;
  }
  // The registry owns the state and the executor until `forget_writer`.
  return {static_cast<WriterHead*>(writer.get()),
          [](WriterHead* head) { on_last_handle(state_of(*head)); }};
}

Status close_writer(WriterState& writer, double deadline) {
  if (writer.executor->inherited()) {
    writer.succeedable.store(false, std::memory_order_relaxed);
    WriterState* const successor = writer.successor.load(std::memory_order_acquire);
    return successor != nullptr ? close_writer(*successor, deadline) : succession_status(writer);
  }
  writer.storage_deadline.store(deadline, std::memory_order_relaxed);
  if (deadline == never) {
    writer.given_up.store(false, std::memory_order_relaxed);
    return shut(writer, {Goal::finish});
  }
  Status written = shut(writer, {.goal = Goal::close, .deadline = deadline});
  const Status stored = shut(writer, {.goal = Goal::finish, .deadline = deadline});
  if (stored.code() == std::errc::timed_out) {
    writer.given_up.store(true, std::memory_order_relaxed);
    return written;
  }
  return written.ok() ? stored : written;
}

void close_all_writers() { shut_all({Goal::finish}); }

Status flush_all_writers() {
  Status first;
  for (const OpenWriter& writer : all_writers()) {
    if (!writer.state->closed.load(std::memory_order_relaxed)) {
      const Status status = writer.executor->await(*writer.state, {Goal::flush});
      first = first.ok() ? status : first;
    }
  }
  return first;
}

WriterState* current_state(WriterHead* writer) noexcept {
  if (writer == nullptr) {
    return nullptr;
  }
  WriterState& state = state_of(*writer);
  return state.closed.load(std::memory_order_relaxed) && state.executor->inherited()
             ? current_state(state.successor.load(std::memory_order_acquire))
             : &state;
}

WriterState* open_successor(WriterState& inherited) noexcept {
  if (WriterState* const known = inherited.successor.load(std::memory_order_acquire)) {
    return known;
  }
  const std::scoped_lock lock(*registry().succession);
  if (inherited.succeedable.load(std::memory_order_relaxed) &&
      steady_seconds() >= inherited.next_succession) {
    try {
      inherited.successor_handle = open_in_sub_run(inherited);
      inherited.successor.store(static_cast<WriterState*>(inherited.successor_handle.get()),
                                std::memory_order_release);
      inherited.succeedable.store(false, std::memory_order_relaxed);
    } catch (const std::exception& error) {
      const Status failure(code_of(error),
                           std::string("a forked child's calls are not recorded: ") + error.what());
      if (std::exchange(inherited.succession_failure, failure).ok()) {
        print_diagnostic(failure.message());
      }
      inherited.next_succession = steady_seconds() + 0.1;
    }
  }
  return inherited.successor.load(std::memory_order_relaxed);
}

Status succession_status(const WriterState& inherited) {
  const std::scoped_lock lock(*registry().succession);
  return inherited.succession_failure;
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

std::shared_ptr<Executor> current_executor(std::shared_ptr<Executor> executor) {
  const std::scoped_lock lock(registry().mutex);
  while (executor->inherited()) {
    if (!executor->successor) {
      executor->successor = start_executor(executor->options, executor->files);
    }
    executor = std::shared_ptr(executor->successor);
  }
  return executor;
}

std::shared_ptr<Executor> default_executor() {
  const std::scoped_lock lock(registry().mutex);
  std::shared_ptr<Executor>& executor = registry().default_executor;
  if (!executor) {
    executor = start_executor({}, local_file_system());
  }
  return executor;
}

}  // namespace ringscribe::detail
