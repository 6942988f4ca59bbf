#include "handles/fork_succession.hpp"

#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "enqueue/admit.hpp"
#include "enqueue/thread_state.hpp"
#include "handles/executors.hpp"
#include "handles/registry.hpp"
#include "os/errors.hpp"
#include "os/process.hpp"
#include "storage/run_directory.hpp"

namespace ringscribe::detail {
namespace {

/// Opening a successor takes locks that a fork holds, so a fork cannot hold this one too. Each
/// child gets new ones instead, and leaves its parent's as they are.
struct Successors {
  std::recursive_mutex mutex = {};
  /// By the inherited executor that each stands in for, which is never destroyed.
  std::map<const Executor*, std::shared_ptr<Executor>> executors = {};
  const Successors* parents = nullptr;
};

constinit Successors* successors = nullptr;

[[gnu::constructor]] void prepare_for_forks() {
  successors = new Successors;
  visit_writers_after_fork([](WriterState& writer) {
    const bool was_open = writer.refuse_calls();
    if (writer.succession == nullptr) {
      writer.succession = new ForkSuccession(writer, was_open);
    }
  });
  on_fork(nullptr, nullptr, [] {
    successors = new Successors{.parents = successors};
    ThreadState::forget_inherited();
  });
}

std::shared_ptr<WriterHead> open_in_sub_run(const WriterState& inherited) {
  const auto state = std::make_shared<WriterState>();
  state->series.header.set_stamp_kind(inherited.series.header.stamp_kind());
  state->options = inherited.options;
  if (const auto step = inherited.step.get()) {
    state->step.set(*step);
  }
  auto handle = open_writer(
      state, place_child(inherited.directory->path(), {}, "fork-", -1, inherited.place.opened),
      current_executor(executor_of(inherited)));
  for (const Series* const series : inherited.series.declared()) {
    state->series.declare(series->tag, series->kind, series->options_or_plain(), series->caption);
  }
  return handle;
}

}  // namespace

WriterState* ForkSuccession::open() noexcept {
  if (WriterState* const known = successor()) {
    return known;
  }
  const std::scoped_lock lock(successors->mutex);
  if (pending() && steady_seconds() >= next_try_) {
    try {
      handle_ = open_in_sub_run(inherited_);
      successor_.store(static_cast<WriterState*>(handle_.get()), std::memory_order_release);
      pending_.store(false, std::memory_order_relaxed);
    } catch (const std::exception& error) {
      const Status failure(code_of(error),
                           std::string("a forked child's calls are not recorded: ") + error.what());
      if (std::exchange(failure_, failure).ok()) {
        print_diagnostic(failure.message());
      }
      next_try_ = steady_seconds() + 0.1;
    }
  }
  return successor();
}

Status ForkSuccession::status() const {
  const std::scoped_lock lock(successors->mutex);
  return failure_;
}

WriterState* ForkSuccession::close() noexcept {
  pending_.store(false, std::memory_order_relaxed);
  return successor();
}

void ForkSuccession::release() {
  close();
  handle_.reset();
}

WriterState* current_state(WriterHead* writer) noexcept {
  WriterState* state = writer != nullptr ? &state_of(*writer) : nullptr;
  while (state != nullptr && state->succession != nullptr) {
    state = successor_of(*state);
  }
  return state;
}

WriterState* state_for_new_handle(WriterHead* head) {
  if (head == nullptr) {
    return nullptr;
  }
  WriterState& state = state_of(*head);
  return state.succession == nullptr ? &state : open_state(&state);
}

std::shared_ptr<Executor> current_executor(std::shared_ptr<Executor> executor) {
  if (!executor->inherited()) {
    return executor;
  }
  const std::scoped_lock lock(successors->mutex);
  std::shared_ptr<Executor>& successor = successors->executors[executor.get()];
  if (!successor) {
    successor = start_executor(executor->options, executor->files);
    successor->starter->print_failure();
  }
  return successor;
}

}  // namespace ringscribe::detail
