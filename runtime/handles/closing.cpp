#include "handles/closing.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <vector>

#include "enqueue/late_array.hpp"
#include "enqueue/thread_state.hpp"
#include "handles/executors.hpp"
#include "handles/fork_succession.hpp"
#include "handles/registry.hpp"
#include "os/fatal_signals.hpp"
#include "os/process.hpp"
#include "os/waiting.hpp"
#include "pipeline/runs.hpp"

namespace ringscribe::detail {
namespace {

/// Sequentially consistent.
constinit std::atomic<bool (*)()> process_is_ending{nullptr};

void notice_unwinding(WriterState& writer) {
  if (std::uncaught_exceptions() > writer.exceptions_at_opening) {
    writer.life->failure.note("an exception");
  }
}

Status shut(WriterState& writer, const Barrier& barrier) {
  writer.refuse_calls();
  fence_all_threads();
  return await_barrier(writer, barrier);
}

void shut_all(const Barrier& barrier) {
  const UninterruptedWaits uninterrupted;
  // A run shows what its workers and parts have left, so they go first.
  std::vector<OpenWriter> writers = own_writers();
  std::ranges::sort(writers, {}, [](const OpenWriter& writer) {
    return writer.state->closing_turn.load(std::memory_order_relaxed);
  });
  for (const OpenWriter& writer : writers) {
    if (!writer.state->given_up.load(std::memory_order_relaxed)) {
      shut(*writer.state, barrier);
    }
  }
  // Last, so that every event is in its file even if stdout is never read again.
  for (const auto& executor : own_executors()) {
    executor->console->wait();
  }
}

/// Runs after the program's static destructors, which may therefore still record. Without the
/// priority it would run before those of a shared object that this library is linked into.
[[gnu::destructor(101)]] void close_at_exit() {
  stop_if_dying();
  refuse_new_writers();
  abandon_late_arrays();
  if (on_runtime_thread()) {
    // A handler called exit. Its thread is lost to the runtime, but the draining one is not.
    std::thread([] {
      set_os_thread_name("ringscribe-end");
      shut_all({.goal = Goal::close, .after_handlers = false});
    }).join();
  } else {
    close_all_writers();
  }
  stop_if_dying();
}

}  // namespace

Status close_writer(WriterState& writer, double deadline) {
  if (ForkSuccession* const succession = succession_of(writer)) {
    WriterState* const successor = succession->close();
    return successor != nullptr ? close_writer(*successor, deadline) : succession->status();
  }
  notice_unwinding(writer);
  writer.storage_deadline.store(deadline, std::memory_order_relaxed);
  if (deadline == never) {
    writer.given_up.store(false, std::memory_order_relaxed);
    return shut(writer, {Goal::finish});
  }
  writer.executor->console->limit_waits();
  const Status written = shut(writer, {.goal = Goal::close, .deadline = deadline});
  const Status stored = shut(writer, {.goal = Goal::finish, .deadline = deadline});
  if (stored.code() == std::errc::timed_out) {
    writer.given_up.store(true, std::memory_order_relaxed);
    // Compression may be left for later, but an upload is part of the close.
    return written.ok() && writer.options.upload.store ? stored : written;
  }
  return written.ok() ? stored : written;
}

void on_last_handle(WriterState& writer) {
  if (ForkSuccession* const succession = succession_of(writer)) {
    succession->release();
    return;
  }
  if (const auto is_ending = process_is_ending.load(); is_ending != nullptr && is_ending()) {
    return;
  }
  notice_unwinding(writer);
  off_runtime_threads(
      [&writer] {
        // Closed first, because an exit can wait only for a run that is not yet released.
        shut(writer, {Goal::finish});
        await_barrier(writer, {Goal::release});
        forget_writer(writer.key);
      },
      writer.given_up.load(std::memory_order_relaxed));
}

void leave_closing_to_exit(bool (*is_ending)()) { process_is_ending.store(is_ending); }

void close_all_writers() { shut_all({Goal::finish}); }

Status flush_all_writers() {
  Status first;
  for (const OpenWriter& writer : own_writers()) {
    if (!writer.state->closed.load(std::memory_order_relaxed)) {
      const Status status = await_barrier(*writer.state, {Goal::flush});
      first = first.ok() ? status : first;
    }
  }
  return first;
}

}  // namespace ringscribe::detail
