#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "encode/scalar_event.hpp"
#include "enqueue/writer_state.hpp"
#include "executor/job_queue.hpp"
#include "executor/reporter.hpp"
#include "executor/run_files.hpp"

namespace ringscribe::detail {

class EncodingJob;

/// How far the calls made before a barrier must have got when it completes.
enum class Barrier : std::uint8_t {
  encode,
  flush,
  sync,
  close,
  /// Forgotten by the executor. For a closed writer with no handles left.
  release,
};

/// The executor's side of one writer: it turns slots into events. After construction, only the
/// executor's thread uses it.
class Run {
 public:
  /// Creates the directory and the first segment, or throws.
  Run(std::shared_ptr<WriterState> writer, const Services& services);

  [[nodiscard]] WriterState& writer() const noexcept { return *writer_; }

  /// Takes one drained slot, and what it owns.
  void consume(const Slot& slot, double wall_time) {
    if (slot.header.kind != SlotKind::scalar || !group_.empty() || closed_) [[unlikely]] {
      consume_other(slot, wall_time);
      return;
    }
    const ScalarEntry& entry = count_scalar(slot);
    const EventHead head{wall_time, slot.step, entry.size()};
    entry.write(head.write(files_.segments().append(head.event_size())),
                std::bit_cast<double>(slot.value));
  }

  /// Call after a drain.
  void reach(Barrier barrier, const std::function<void()>& done);
  Reporter& reporter() noexcept { return reporter_; }
  /// Call after a drain.
  void start_flush();
  void warn_of_closed();
  /// For a call that was lost on its way in.
  void fail(const std::exception& error);

  /// Does what is due, and returns when to call again. Both are steady seconds.
  double tick(double now) { return files_.tick(now); }

 private:
  /// The executor's own view of a series.
  struct Track {
    Series* series;
    ScalarEntry entry;
  };

  Track& track(std::uint32_t series) {
    if (series >= tracks_.size()) [[unlikely]] {
      add_tracks(series);
    }
    return tracks_[series];
  }

  const ScalarEntry& count_scalar(const Slot& slot) {
    Track& found = track(slot.header.series);
    found.series->recorded.add(1);
    return found.entry;
  }

  void add_tracks(std::uint32_t last_series);
  void consume_other(const Slot& slot, double wall_time);
  void write_group(std::span<const Slot> slots, double wall_time);
  void encode(const Slot& slot, double wall_time);
  void commit(EncodingJob& job, Series& series);

  std::shared_ptr<WriterState> writer_;
  Reporter reporter_;
  RunFiles files_;
  JobQueue encodings_;
  /// By series id.
  std::vector<Track> tracks_;
  /// The slots so far of a `scalars` call.
  std::vector<Slot> group_;
  bool closed_ = false;
};

}  // namespace ringscribe::detail
