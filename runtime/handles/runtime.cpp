#include "ringscribe/runtime.hpp"

#include <stdexcept>
#include <string>
#include <type_traits>

#include "enqueue/thread_state.hpp"
#include "executor/signal_flush.hpp"
#include "handles/executors.hpp"
#include "handles/fork_succession.hpp"
#include "handles/registry.hpp"
#include "handles/runtime_access.hpp"
#include "os/fatal_signals.hpp"
#include "os/thread_placement.hpp"

namespace ringscribe {
namespace {

template <class T>
void check_range(const char* option, T value, std::type_identity_t<T> least,
                 std::type_identity_t<T> most) {
  if (value < least || value > most) {
    throw std::invalid_argument(std::string("ringscribe: ") + option + " must be from " +
                                std::to_string(least) + " to " + std::to_string(most) + ", not " +
                                std::to_string(value));
  }
}

}  // namespace

Runtime detail::RuntimeAccess::start(const RuntimeOptions& options,
                                     std::shared_ptr<FileSystem> files) {
  check_range("ring_bytes", options.ring_bytes, std::size_t{1} << 10, std::size_t{1} << 30);
  check_range("payload_bytes", options.payload_bytes, 1, std::size_t{1} << 40);
  check_range("encoder_threads", options.encoder_threads, 1, 256);
  for (const int cpu : options.threads.cpus) {
    check_range("each of cpus", cpu, 0, most_cpus - 1);
  }
  check_range("nice", options.threads.nice.value_or(0), -20, 19);
  std::shared_ptr<Executor> executor = start_executor(options, std::move(files));
  executor->starter->await();
  return adopt(std::move(executor));
}

Runtime::Runtime(const RuntimeOptions& options)
    : Runtime(detail::RuntimeAccess::start(options, detail::local_file_system())) {}

Runtime::Runtime(Adopt /*tag*/, std::shared_ptr<detail::Executor> executor) noexcept
    : executor_(std::move(executor)) {}

void Runtime::prepare_thread() const {
  const auto executor = detail::current_executor(executor_);
  detail::ThreadState::get().ring_to(executor->queues);
  for (const detail::OpenWriter& writer : detail::own_writers()) {
    if (writer.executor == executor && !writer.state->closed.load(std::memory_order_relaxed)) {
      detail::ThreadState::prepare(*writer.state);
    }
  }
}

Runtime default_runtime() { return detail::RuntimeAccess::adopt(detail::default_executor()); }

void flush_on_fatal_signals(bool on) {
  if (on) {
    detail::catch_fatal_signals(detail::SignalFlush::save_before_death);
    detail::ThreadState::get().prepare_for_crash();
  } else {
    detail::release_fatal_signals();
  }
}

void prepare_thread() { default_runtime().prepare_thread(); }

}  // namespace ringscribe
