#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "enqueue/writer_state.hpp"
#include "executor/barrier.hpp"
#include "executor/job_queue.hpp"
#include "executor/loss_notes.hpp"
#include "executor/reporter.hpp"
#include "executor/router.hpp"
#include "executor/run_files.hpp"

namespace ringscribe::detail {

class EncodingJob;

/// The executor's side of one writer: it takes slots to the router, through an encoder if need be,
/// and carries out barriers. After construction, only the executor's thread uses it.
class Run {
 public:
  /// Claims a directory and creates the first segment, or throws.
  Run(std::shared_ptr<WriterState> writer, const Services& services);

  [[nodiscard]] WriterState& writer() const noexcept { return *writer_; }
  Reporter& reporter() noexcept { return reporter_; }
  /// Whether calls were accepted that have yet to arrive, and still may.
  [[nodiscard]] bool expects_calls() const {
    return !closed_ && writer_->counters.stats().accepted > calls_seen_;
  }
  /// Whether a flush that ends now has nothing to report.
  bool sound() noexcept { return !awaits_retry() && !reporter_.has_unreported(); }

  /// Takes one drained slot, and what it owns.
  void consume(const Slot& slot, double wall_time, Origin origin) {
    latest_step_ = slot.step;
    if (slot.header.kind != SlotKind::scalar || !group_.empty() || closed_) [[unlikely]] {
      consume_other(slot, wall_time, origin);
    } else {
      ++calls_seen_;
      router_.add_scalar(slot, wall_time, origin);
    }
  }

  /// For a call that was lost on its way in.
  void fail(const std::exception& error);
  /// Says that a thread has ended, and its ring is drained.
  void forget(std::uint32_t thread);
  void end_pass(const Pass& pass);
  /// Does what is due, and returns when to call again. Both are steady seconds.
  double tick(double now);

  // Call these after a pass.
  void reach(const Barrier& barrier, const std::function<void()>& done);
  void start_flush();
  void warn_of_closed();

 private:
  void consume_other(const Slot& slot, double wall_time, Origin origin);
  void encode(const Slot& slot, double wall_time, Origin origin);
  void commit(EncodingJob& job, std::span<Series* const> series, Origin origin);
  /// Calls `then` once the points held now, and all that came before them, are released.
  void release_held(const std::function<void()>& then);
  void write_restart(std::int64_t step);
  void write_out();
  bool awaits_retry() noexcept { return files_.segments().awaits_retry(); }
  void carry_out(const Barrier& barrier, const std::function<void()>& done);

  std::shared_ptr<WriterState> writer_;
  const Services& services_;
  Reporter reporter_;
  RunFiles files_;
  Router router_;
  JobQueue encodings_;
  /// The slots so far of a call that has several.
  std::vector<Slot> group_;
  /// Finished jobs that must not be freed while a flush from a signal handler is under way.
  std::vector<std::shared_ptr<EncodingJob>> parked_;
  LossNotes loss_notes_;
  std::int64_t latest_step_ = 0;
  std::uint64_t calls_seen_ = 0;
  bool encoded_in_pass_ = false;
  bool closed_ = false;
  /// Whether the last file is sealed, which comes a little after `closed_`.
  bool sealed_ = false;
};

}  // namespace ringscribe::detail
