#include "ringscribe/runtime.hpp"

#include <stdexcept>
#include <string>

#include "enqueue/thread_state.hpp"
#include "executor/signal_flush.hpp"
#include "handles/executors.hpp"
#include "handles/fork_succession.hpp"
#include "handles/registry.hpp"
#include "handles/runtime_access.hpp"
#include "os/fatal_signals.hpp"

namespace ringscribe {
namespace {

void check_range(const char* option, std::size_t value, std::size_t least, std::size_t most) {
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
  return adopt(start_executor(options, std::move(files)));
}

Runtime::Runtime(const RuntimeOptions& options)
    : Runtime(detail::RuntimeAccess::start(options, detail::local_file_system())) {}

Runtime::Runtime(Adopt /*tag*/, std::shared_ptr<detail::Executor> executor) noexcept
    : executor_(std::move(executor)) {}

void Runtime::prepare_thread() const {
  const auto executor = detail::current_executor(executor_);
  detail::ThreadState::get().ring_to(executor->queues());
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
