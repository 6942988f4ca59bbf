#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_set>
#include <utility>
#include <vector>

#include "curve/worker_labels.hpp"
#include "enqueue/key_pool.hpp"
#include "enqueue/producer_queues.hpp"
#include "executor/delivery.hpp"
#include "threads/pool.hpp"

namespace ringscribe::detail {

/// Where a writer's calls go.
struct Address {
  /// Has `work` called with the recipient, on its strand.
  template <class Work>
  void post(Work work) const {
    asio::post(strand, [to = recipient, work = std::move(work)]() mutable {
      auto own = std::move(work);  // It ends before the recipient can.
      own(to);
    });
  }

  /// It lives as long as the recipient.
  WriterState* writer;
  std::shared_ptr<Recipient> recipient;
  Strand strand;
};

/// Moves slots from a runtime's rings to the strands of its writers. It knows no kind of summary,
/// and never waits. Only the draining thread uses it, but for `add` and `labels`.
class Drainer {
 public:
  struct Outcome {
    /// The share of the fullest ring that was in use.
    double fill = 0;
    /// Whether calls came for a writer that hands its events over at each pass.
    bool lively = false;
  };

  explicit Drainer(ProducerQueues& queues) : queues_(queues), clock_(sample_clocks()) {}

  [[nodiscard]] WorkerLabels& labels() noexcept { return labels_; }

  /// Must come before the writer's first slot.
  void add(Address address);
  /// Null if the writer has been removed.
  [[nodiscard]] const Address* find(std::uint64_t writer_key) const;
  [[nodiscard]] std::vector<const Address*> addresses() const;
  void remove(const WriterState& writer) { outlets_[writer.id()].reset(); }

  /// Delivers every slot that was pushed before the call, and then the requests made before it.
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

  struct Outlet {
    Address address;
    /// The one that is being filled.
    std::unique_ptr<Delivery> delivery = {};
    /// The threads and workers that it has had calls of and that have not ended, and the latest.
    std::unordered_set<std::uint32_t> senders = {};
    std::uint32_t last_sender = 0;
    bool had_calls = false;
  };

  using Requests = std::vector<std::pair<const Address*, Request>>;

  void adopt_writers();
  Outlet& outlet_of(const Slot& slot);
  Requests take_requests();
  /// Returns the share of the fullest ring that was in use.
  double drain_all(std::vector<std::uint32_t>& ended);
  std::size_t drain(Source& source);
  /// Returns the slots of a last call that lacks some of its cargo.
  std::span<const Slot> sort_out(Source& source, std::span<const Slot> slots);
  void relabel(Source& source);
  Origin worker_at(std::uint32_t place, std::uint32_t thread);
  Delivery& delivery_for(Outlet& outlet);
  static void send(Outlet& outlet);
  /// Returns whether it was lively.
  bool end_pass(double began, std::span<const std::uint32_t> ended);

  ProducerQueues& queues_;
  StampClock clock_;
  std::vector<Source> sources_;
  KeyPool numbers_{24, "threads"};
  WorkerLabels labels_;
  DeliveryBuffers buffers_;
  /// By place in the runtime's table. Those that have had no slot yet are empty.
  std::vector<Task> workers_;
  /// By writer id, with gaps.
  std::vector<std::unique_ptr<Outlet>> outlets_;
  /// Each pop takes a ring's indexes out of its producer's cache, which makes one call slow. With
  /// this many slots, that is fewer than one call in a thousand.
  std::array<Slot, DeliveryBuffers::slots> batch_{};

  std::mutex mutex_;
  std::vector<std::unique_ptr<Outlet>> new_outlets_;
};

}  // namespace ringscribe::detail
