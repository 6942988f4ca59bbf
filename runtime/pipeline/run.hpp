#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "enqueue/writer_state.hpp"
#include "executor/services.hpp"
#include "output/log_lines.hpp"
#include "output/loss_notes.hpp"
#include "output/run_files.hpp"
#include "pipeline/held_calls.hpp"
#include "report/reporter.hpp"
#include "route/distributions.hpp"
#include "route/job_seat.hpp"
#include "route/rate_watch.hpp"
#include "route/router.hpp"
#include "threads/job_queue.hpp"

namespace ringscribe::detail {

class EncodingJob;

/// The executor's side of one writer: it takes slots to the router, through an encoder if need be.
/// After construction, only the executor's thread uses it.
class Run {
 public:
  /// Creates the first segment, or throws.
  Run(std::shared_ptr<WriterState> writer, const Services& services);

  [[nodiscard]] WriterState& writer() const noexcept { return *writer_; }
  Reporter& reporter() noexcept { return reporter_; }
  /// Whether calls were accepted that have yet to arrive, and still may.
  [[nodiscard]] bool expects_calls() const {
    return !closed_ && writer_->counters.stats().accepted > calls_seen_;
  }
  /// Whether a flush that ends now has nothing to report.
  bool sound() noexcept { return held_.empty() && !awaits_retry() && !reporter_.has_unreported(); }

  /// Takes one drained slot, and what it owns.
  void consume(const Slot& slot, double wall_time, Origin origin) {
    latest_step_ = slot.step;
    if (slot.header.kind() != SlotKind::scalar || !takes_scalars()) [[unlikely]] {
      consume_other(slot, wall_time, origin);
    } else {
      ++calls_seen_;
      router_.add_scalar(slot, wall_time, origin);
    }
  }

  /// Takes as many of the first slots as `Router::add_direct` does, and returns how many.
  std::size_t consume_direct(std::span<const Slot> slots, const StampClock& clock, double& last,
                             Origin origin) {
    if (!router_.may_be_direct(slots.front(), origin) ||
        slots.front().header.kind() != SlotKind::scalar || !takes_scalars()) {
      return 0;
    }
    const std::size_t taken = router_.add_direct(slots, clock, last, origin);
    calls_seen_ += taken;
    latest_step_ = taken != 0 ? slots[taken - 1].step : latest_step_;
    return taken;
  }

  /// Lets the held calls go on whose late arrays have come.
  void release_held();
  /// For a call that was lost on its way in.
  void fail(const std::exception& error);
  /// Says that threads or workers have ended, and that their slots are drained.
  void forget(std::span<const std::uint32_t> workers);
  /// `began` is when the pass did, in steady seconds.
  void end_pass(double began);
  /// If the writer flushes promptly, gives the operating system the events that are ready. Returns
  /// whether it does, and has had calls since the last time.
  bool hand_over(double now);
  /// Does what is due, and returns when to call again. Both are steady seconds.
  double tick(double now);

  // Call these after a pass.
  void start_flush();
  void warn_of_closed();
  /// Takes the writer's new distributions and rate meters. With `last`, there will be no more.
  void watch_new_series(bool last = false);

  // What the stages of a barrier work with.
  [[nodiscard]] const Services& services() const noexcept { return services_; }
  RunFiles& files() noexcept { return files_; }
  Router& router() noexcept { return router_; }
  Distributions& distributions() noexcept { return distributions_; }
  RateWatch& rates() noexcept { return rates_; }
  HeldCalls& held() noexcept { return held_; }
  JobQueue& encodings() noexcept { return encodings_; }
  JobQueue& copies() noexcept { return copies_; }
  JobSeat& seat() noexcept { return seat_; }
  LogLines& lines() noexcept { return lines_; }
  /// From now on, slots are discarded.
  void refuse_calls() noexcept {
    closed_ = true;
    held_.discard_calls();
  }
  /// Calls `then` when the curves have been cut.
  void restart(std::int64_t step, std::function<void()> then);
  /// Hands all events that are ready to the operating system.
  void write_out();

  /// Called once the run has been destroyed.
  std::function<void()> on_destroyed;

 private:
  /// Whether a scalar slot can go straight to the router.
  [[nodiscard]] bool takes_scalars() const noexcept {
    return group_.empty() && held_.empty() && !closed_;
  }
  void consume_other(const Slot& slot, double wall_time, Origin origin);
  void route(const Slot& slot, double wall_time, Origin origin);
  /// Returns whether anything is left of a call whose late arrays are no longer awaited.
  bool receive_late(const Slot& slot, Payload& payload);
  void settle(double began);
  void flush_unheld();
  void encode(const Slot& slot, double wall_time, Origin origin);
  void commit(EncodingJob& job, std::span<Series* const> series, Origin origin);
  void hand_over_buffered(double now);
  bool awaits_retry() noexcept { return files_.segments().awaits_retry(); }

  std::shared_ptr<WriterState> writer_;
  const Services& services_;
  Reporter reporter_;
  RunFiles files_;
  Router router_;
  Distributions distributions_{*writer_, router_.logger(),
                               files_.segments().continues_run() || files_.upload() != nullptr};
  RateWatch rates_{router_.logger()};
  JobQueue encodings_;
  JobQueue copies_;
  LogLines lines_;
  JobSeat seat_;
  HeldCalls held_;
  /// The slots so far of a call that has several.
  std::vector<Slot> group_;
  /// Finished jobs that must not be freed while a flush from a signal handler is under way.
  std::vector<std::shared_ptr<EncodingJob>> parked_;
  LossNotes loss_notes_;
  std::int64_t latest_step_ = 0;
  std::uint64_t calls_seen_ = 0;
  std::uint64_t calls_before_pass_ = 0;
  /// In steady seconds.
  double next_hand_over_ = 0;
  bool encoded_in_pass_ = false;
  bool closed_ = false;
};

}  // namespace ringscribe::detail
