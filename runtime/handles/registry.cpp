#include "handles/registry.hpp"

#include <map>
#include <mutex>
#include <utility>

#include "enqueue/key_pool.hpp"
#include "enqueue/rule.hpp"
#include "enqueue/thread_state.hpp"
#include "enqueue/worker.hpp"
#include "executor/signal_flush.hpp"
#include "handles/closing.hpp"
#include "os/fatal_signals.hpp"
#include "os/process.hpp"
#include "pipeline/runs.hpp"
#include "storage/run_directory.hpp"

namespace ringscribe::detail {
namespace {

/// About a thousand calls.
constexpr std::size_t copy_budget_bytes = std::size_t{1} << 20;

/// A fork holds `mutex`, so that the child finds it free and the rest whole.
struct Registry {
  std::mutex mutex;
  KeyPool keys{16, "writers"};
  std::map<std::uint64_t, OpenWriter> writers;
  bool exiting = false;
  void (*after_fork)(WriterState&) = nullptr;
};

/// Made when the library is loaded, so that a fork never finds it half made. Never destroyed, so
/// that static destructors and detached threads can still use it.
[[gnu::constructor]] Registry& registry() {
  static Registry* const instance = [] {
    pin_this_module();
    on_fork([] { registry().mutex.lock(); }, [] { registry().mutex.unlock(); },
            [] {
              for (const auto& [key, writer] : registry().writers) {
                registry().after_fork(*writer.state);
              }
              registry().mutex.unlock();
            });
    return new Registry;
  }();
  return *instance;
}

}  // namespace

std::shared_ptr<WriterHead> open_writer(const std::shared_ptr<WriterState>& writer,
                                        const Placement& placement,
                                        const std::shared_ptr<Executor>& executor) {
  stop_if_dying();
  catch_fatal_signals_by_default(SignalFlush::save_before_death);
  retake_fatal_signals(true);
  ThreadState::get().prepare_for_crash();
  writer->executor = executor.get();
  writer->queues = executor->queues;
  writer->copy_budget = std::make_shared<PayloadPool>(copy_budget_bytes, writer->queues->wakeup());
  writer->inline_rule = RuleAccess::inline_rule(writer->options.record_if);
  {
    const std::scoped_lock lock(registry().mutex);
    if (registry().exiting) {
      return nullptr;  // Nothing would write what it accepted.
    }
    writer->key = registry().keys.take();
    writer->series.header.set_writer(writer->id());
    registry().writers.emplace(writer->key, OpenWriter{writer, executor});
  }
  try {
    settle_in(*writer, *executor->files, placement);
    open_run(writer, placement.whole);
  } catch (...) {
    if (writer->directory) {
      writer->directory->release();
    }
    if (writer->seat) {
      writer->seat->release();
    }
    forget_writer(writer->key);
    throw;
  }
  // The registry owns the state and the executor until `forget_writer`.
  return {static_cast<WriterHead*>(writer.get()),
          [](WriterHead* head) { on_last_handle(state_of(*head)); }};
}

void forget_writer(std::uint64_t key) {
  decltype(Registry::writers)::node_type forgotten;  // Destroyed after the lock is released.
  const std::scoped_lock lock(registry().mutex);
  forgotten = registry().writers.extract(key);
  registry().keys.give_back(key);
}

void refuse_new_writers() {
  const std::scoped_lock lock(registry().mutex);
  registry().exiting = true;
}

std::vector<OpenWriter> own_writers() {
  const std::scoped_lock lock(registry().mutex);
  std::vector<OpenWriter> writers;
  for (const auto& [key, writer] : registry().writers) {
    if (writer.state->succession == nullptr) {
      writers.push_back(writer);
    }
  }
  return writers;
}

std::shared_ptr<Executor> executor_of(const WriterState& writer) {
  const std::scoped_lock lock(registry().mutex);
  return registry().writers.at(writer.key).executor;
}

void visit_writers_after_fork(void (*visit)(WriterState&)) { registry().after_fork = visit; }

}  // namespace ringscribe::detail
