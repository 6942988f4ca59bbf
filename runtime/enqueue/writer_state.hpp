#pragma once

#include <atomic>
#include <bit>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "enqueue/backlog.hpp"
#include "enqueue/call_counters.hpp"
#include "enqueue/life.hpp"
#include "enqueue/producer_queues.hpp"
#include "enqueue/series_table.hpp"
#include "enqueue/watch_list.hpp"
#include "enqueue/worker_numbers.hpp"
#include "format/place.hpp"
#include "os/clock.hpp"
#include "ringscribe/detail/hot_path.hpp"
#include "ringscribe/options.hpp"

namespace ringscribe::detail {

class Executor;
class RunDirectory;
class Team;
struct Services;
struct WriterState;

/// In a forked child, what takes the calls on a writer of the parent.
class Succession {
 public:
  virtual ~Succession() = default;
  /// The writer that takes them, opened now if need be. Null if the child has closed the writer, or
  /// its sub-run cannot be made.
  virtual WriterState* open() noexcept = 0;
};

/// A step that any thread may set or read, or none.
class SharedStep {
 public:
  void set(std::int64_t step) noexcept {
    step_.store(step, std::memory_order_relaxed);
    has_step_.store(true, std::memory_order_release);
  }

  [[nodiscard]] std::optional<std::int64_t> get() const noexcept {
    return has_step_.load(std::memory_order_acquire)
               ? std::optional(step_.load(std::memory_order_relaxed))
               : std::nullopt;
  }

 private:
  std::atomic<std::int64_t> step_{0};
  /// The release in `set` pairs with the acquire in `get`.
  std::atomic<bool> has_step_{false};
};

/// What a producer can ask of the executor without a lock.
enum class Request : std::uint8_t { flush, warn_of_closed, alarm, watch, warn_of_waiting, monitor };

/// What a writer's handles, producers and executor share.
struct WriterState : WriterHead, std::enable_shared_from_this<WriterState> {
  [[nodiscard]] std::uint16_t id() const noexcept { return static_cast<std::uint16_t>(key); }

  void request(Request what) noexcept {
    requests_.fetch_or(1U << static_cast<unsigned>(what), std::memory_order_release);
    queues->signal_request();
  }

  /// Those that were made since this was last called.
  std::vector<Request> take_requests() {
    std::vector<Request> taken;
    for (unsigned bits = requests_.exchange(0, std::memory_order_acquire); bits != 0;
         bits &= bits - 1) {
      taken.push_back(static_cast<Request>(std::countr_zero(bits)));
    }
    return taken;
  }

  /// Returns whether it was open.
  bool refuse_calls() noexcept {
    detours.fetch_or(is_closed, std::memory_order_relaxed);
    return !closed.exchange(true, std::memory_order_relaxed);
  }

  /// With those of the writers whose place it has taken.
  [[nodiscard]] Stats stats_of_life() const {
    const Stats own = counters.stats();
    return {earlier.accepted + own.accepted, earlier.written + own.written,
            earlier.dropped + own.dropped,   earlier.failed + own.failed,
            earlier.late + own.late,         earlier.blocked_seconds + own.blocked_seconds};
  }

  /// The time between periodic flushes, in seconds.
  [[nodiscard]] double flush_period() const noexcept {
    return options.flush_interval == automatic_flush ? 1 : options.flush_interval.count();
  }

  // Set before the state is shared.
  WriterOptions options;
  std::shared_ptr<Life> life;
  Stats earlier;
  /// A run and its parts have the same.
  std::shared_ptr<Team> team;
  /// Whether its events also go to the operating system after each drain.
  bool flushes_promptly = false;
  Place place;
  /// For a rank, the directory of its job, and its claim on that until the executor takes it.
  std::filesystem::path run;
  std::shared_ptr<RunDirectory> seat;
  std::shared_ptr<RunDirectory> directory;
  std::shared_ptr<ProducerQueues> queues;
  /// Its part of the runtime's budget for payloads.
  std::shared_ptr<PayloadPool::Share> payloads = std::make_shared<PayloadPool::Share>();
  /// For calls that wait to have files copied, which must not use up the budget of other calls.
  std::shared_ptr<PayloadPool> copy_budget;
  std::shared_ptr<PayloadPool::Share> copies = std::make_shared<PayloadPool::Share>();
  /// Valid while a handle lives.
  Executor* executor = nullptr;
  /// For its parts to share.
  std::weak_ptr<Services> services;
  Backlog backlog{*this};

  /// A writer that is made and closed while one exception unwinds the stack has not failed of it.
  const int exceptions_at_opening = std::uncaught_exceptions();

  SeriesTable series;
  WatchList watch_list;
  CallCounters counters;
  /// How many errors some barrier has returned. It only rises. Relaxed.
  std::atomic<std::uint64_t> reported_errors{0};
  /// Keeps calls after the close from waking the executor more than once. Relaxed.
  std::atomic<bool> called_when_closed{false};
  /// When compression must stop, in steady seconds. Relaxed.
  std::atomic<double> storage_deadline{never};
  /// Set when a close has timed out, after which nothing waits for the run unasked. Relaxed.
  std::atomic<bool> given_up{false};

  /// While the system is monitored, the Unix time at which `step` last changed. It is stored first.
  std::atomic<double> step_changed_at{0};
  /// That of `monitor_system`, in seconds, or 0. Relaxed, since a request follows.
  std::atomic<double> system_interval{0};

  /// At exit, parts close first, then workers, and then those that show their values.
  std::atomic<int> closing_turn{0};
  /// Whether it has logged values that are not plain events. Relaxed.
  std::atomic<bool> has_log{false};
  /// The step of its latest `resume_from`, and how many there were. The release of the count pairs
  /// with the acquire of whoever reads it.
  std::atomic<std::int64_t> resumed_from{0};
  std::atomic<std::uint64_t> resumes{0};

  /// Set in a forked child for each writer of the parent, before the child has a second thread.
  Succession* succession = nullptr;

  WorkerNumbers worker_numbers;
  alignas(cache_line) SharedStep step;

 private:
  /// The release in `request` pairs with the acquire in `take_requests`, so the drain that follows
  /// sees the slots pushed before the request.
  std::atomic<unsigned> requests_{0};
};

}  // namespace ringscribe::detail
