#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "enqueue/writer_state.hpp"
#include "output/log_lines.hpp"
#include "output/loss_notes.hpp"
#include "output/run_files.hpp"
#include "output/services.hpp"
#include "pipeline/call_line.hpp"
#include "report/reporter.hpp"
#include "route/distributions.hpp"
#include "route/job_seat.hpp"
#include "route/rate_watch.hpp"
#include "route/router.hpp"
#include "route/system_monitor.hpp"
#include "threads/job_queue.hpp"

namespace ringscribe::detail {

class EncodingJob;

/// One writer's way from slots to files: it takes them to the router, through an encoder if need
/// be. After construction, only its strand uses it. It must be owned by a `shared_ptr`.
class Run final : public Recipient, public std::enable_shared_from_this<Run> {
 public:
  /// Creates the first segment, or throws.
  Run(std::shared_ptr<WriterState> writer, std::shared_ptr<Services> services);
  /// Starts its timers.
  void start();

  void take(std::unique_ptr<Delivery> delivery) override { line_.add(std::move(delivery)); }
  void on_request(Request request) override;
  void save(bool dying, std::function<void(bool)> done) override;

  [[nodiscard]] WriterState& writer() const noexcept { return *writer_; }
  Reporter& reporter() noexcept { return reporter_; }
  /// Whether calls were accepted that have yet to arrive, and still may.
  [[nodiscard]] bool expects_calls() const {
    return !closed_ && writer_->counters.stats().accepted > calls_seen_;
  }

  /// Takes the writer's new distributions and rate meters. With `last`, there will be no more, and
  /// the machine is no longer monitored.
  void watch_new_series(bool last = false);

  // What the stages of a barrier work with.
  [[nodiscard]] const Services& services() const noexcept { return *services_; }
  RunFiles& files() noexcept { return files_; }
  Router& router() noexcept { return router_; }
  Distributions& distributions() noexcept { return distributions_; }
  RateWatch& rates() noexcept { return rates_; }
  CallLine& line() noexcept { return line_; }
  JobQueue& encodings() noexcept { return encodings_; }
  JobQueue& copies() noexcept { return copies_; }
  JobSeat& seat() noexcept { return seat_; }
  LogLines& lines() noexcept { return lines_; }
  /// From now on, slots are discarded.
  void refuse_calls() {
    closed_ = true;
    line_.advance();
  }
  /// Calls `then` when the curves have been cut.
  void restart(std::int64_t step, std::function<void()> then);
  /// Hands all events that are ready to the operating system.
  void write_out();

  /// Called once the run has been destroyed.
  std::function<void()> on_destroyed;

 private:
  /// Returns false at a call whose late array has yet to arrive.
  bool consume(Delivery& delivery);
  /// Takes one or more of the first slots, and what they own. Returns how many, or 0 for such a
  /// call.
  std::size_t consume_some(std::span<const Slot> slots, Origin origin);
  /// The same for a call with cargo. It returns 0 while too many wait for the encoders.
  std::size_t consume_cargo(std::span<const Slot> slots, Origin origin);
  void encode_cargo(const Slot& slot, Origin origin);
  bool awaits_arrival(const Slot& slot);
  void route(const Slot& slot, double wall_time, Origin origin);
  /// Returns whether anything is left of a call whose late arrays are no longer awaited.
  bool receive_late(const Slot& slot, Payload& payload);
  void end_pass(const Delivery::PassEnd& end);
  void forget(const std::vector<std::uint32_t>& workers);
  void start_flush();
  void monitor_system();
  void encode(const Slot& slot, double wall_time, Origin origin);
  void commit(EncodingJob& job, std::span<Series* const> series, Origin origin);
  bool awaits_retry() noexcept { return files_.segments().awaits_retry(); }

  std::shared_ptr<WriterState> writer_;
  std::shared_ptr<Services> services_;
  Reporter reporter_;
  RunFiles files_;
  Router router_;
  Distributions distributions_{*writer_, router_.logger(), services_->strand,
                               files_.segments().continues_run() || files_.upload() != nullptr};
  RateWatch rates_{router_.logger(), services_->strand};
  std::unique_ptr<SystemMonitor> monitor_;
  /// Set once no more is measured.
  bool has_stopped_measuring_ = false;
  JobQueue encodings_;
  JobQueue copies_;
  LogLines lines_;
  JobSeat seat_;
  CallLine line_{[this](Delivery& delivery) { return consume(delivery); },
                 [this](const Delivery::PassEnd& end) { end_pass(end); }};
  Timer arrivals_{services_->strand, [this] { line_.advance(); }};
  /// The slots so far of a call that has several.
  std::vector<Slot> group_;
  /// Finished jobs that must not be freed while a flush from a signal handler is under way.
  std::vector<std::shared_ptr<EncodingJob>> parked_;
  LossNotes loss_notes_;
  std::int64_t latest_step_ = 0;
  std::uint64_t calls_seen_ = 0;
  /// What the copies of cargo take that are in line behind the encoders' jobs.
  std::size_t held_cargo_bytes_ = 0;
  bool encoded_in_pass_ = false;
  bool closed_ = false;
};

}  // namespace ringscribe::detail
