#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "enqueue/key_pool.hpp"
#include "enqueue/producer_queues.hpp"
#include "executor/stamp_clock.hpp"
#include "pipeline/run.hpp"

namespace ringscribe::detail {

/// Moves slots from a runtime's rings to its runs. Only the executor's thread uses it, but for
/// `add_run`.
class Drainer {
 public:
  struct Outcome {
    /// The share of the fullest ring that was in use.
    double fill = 0;
    /// When a run next has something to do, in steady seconds.
    double next_due = 0;
    /// Whether calls came for a writer that hands its events over at each pass.
    bool lively = false;
    /// Whether nothing was drained, because a run holds all the calls that it can.
    bool stalled = false;
    /// The runs that have had a first value that is not finite.
    std::vector<std::shared_ptr<Run>> alarmed = {};
  };

  explicit Drainer(ProducerQueues& queues) : queues_(queues), clock_(sample_clocks()) {}

  [[nodiscard]] const WorkerLabels& labels() const noexcept { return labels_; }

  /// Any thread. Must come before the writer's first slot.
  void add_run(std::shared_ptr<Run> run);
  /// Null if the writer has been released.
  std::shared_ptr<Run> find_run(std::uint64_t writer_key);
  [[nodiscard]] std::vector<std::shared_ptr<Run>> runs() const;
  void remove_run(const Run& run);

  /// Drains every slot that was pushed before the call and serves requests, unless it is stalled.
  /// Then it does what is due.
  Outcome pass();

 private:
  struct Source {
    std::shared_ptr<ProducerRing> ring;
    /// From `numbers_`.
    std::uint64_t number_key = 0;
    Origin origin = {};
    double last_wall_time = 0;
  };

  struct Task {
    Origin origin = {};
    std::uint32_t first_thread = 0;
  };

  void adopt_runs();
  Run& run_of(const Slot& slot);
  /// Returns whether the runs have room for more calls.
  bool release_held();
  void drain_all(Outcome& outcome);
  /// Returns the runs to flush.
  std::vector<Run*> take_requests(Outcome& outcome);
  std::size_t drain(Source& source);
  void consume(Source& source, std::span<const Slot> slots);
  void relabel(Source& source);
  Origin worker_at(std::uint32_t place, std::uint32_t thread);
  /// Returns whether it was lively.
  bool end_pass(double began, std::span<const std::uint32_t> ended);
  void tick_runs();

  ProducerQueues& queues_;
  StampClock clock_;
  std::vector<Source> sources_;
  KeyPool numbers_{24, "threads"};
  WorkerLabels labels_;
  /// By place in the runtime's table. Those that have had no slot yet are empty.
  std::vector<Task> workers_;
  /// By writer id, with gaps.
  std::vector<std::shared_ptr<Run>> runs_;
  double next_due_ = 0;
  /// Each pop takes a ring's indexes out of its producer's cache, which makes one call slow. With
  /// this many slots, that is fewer than one call in a thousand.
  std::array<Slot, 8192> batch_{};

  std::mutex mutex_;
  std::vector<std::shared_ptr<Run>> new_runs_;
};

}  // namespace ringscribe::detail
