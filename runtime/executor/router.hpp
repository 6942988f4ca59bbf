#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "encode/quick_scalar.hpp"
#include "encode/scalar_event.hpp"
#include "enqueue/payload.hpp"
#include "enqueue/writer_state.hpp"
#include "executor/reporter.hpp"
#include "executor/stamp_clock.hpp"
#include "order/curve.hpp"
#include "order/packer.hpp"
#include "storage/segment_writer.hpp"

namespace ringscribe::detail {

/// Sends each of a writer's points on its way: straight to the file if its tag is plain and has one
/// worker, or else through the tag's curve. Only the executor's thread uses it.
class Router final : public EventSink {
 public:
  /// Curves are settled in two sets, because media reach them later than scalars do.
  enum class Set : std::uint8_t { scalars, media };

  Router(WriterState& writer, SegmentWriter& segments, Reporter& reporter,
         const WorkerLabels& labels);

  void add_scalar(const Slot& slot, double wall_time, Origin origin) {
    Track& found = track(slot.header.series());
    if (!found.is_direct_for(origin) || slot.step == found.step) [[unlikely]] {
      add_weighted(slot, 1, wall_time, origin);
      return;
    }
    found.series->recorded.add(1);
    found.step = slot.step;
    const EventHead head{wall_time, slot.step, found.entry.size()};
    found.entry.write(head.write(segments_.append(head.event_size())),
                      std::bit_cast<double>(slot.value));
  }

  /// The same for the first slots, as long as they are scalars of one sender that go straight to
  /// the buffer. Returns how many it took. `last` is that of `StampClock::wall_time`.
  std::size_t add_direct(std::span<const Slot> slots, const StampClock& clock, double& last,
                         Origin origin);
  /// Whether `add_direct` is worth trying.
  [[nodiscard]] bool may_be_direct(const Slot& slot, Origin origin) const noexcept {
    return slot.header.series() < tracks_.size() &&
           tracks_[slot.header.series()].direct_worker == origin.worker;
  }
  /// The same for the scalars of one series, whose slot is otherwise `like`.
  void add_rows(Slot like, std::span<const std::int64_t> steps, std::span<const double> values,
                double wall_time, Origin origin);
  /// Many values of the slot's step.
  void add_pool(const Slot& slot, std::vector<double> values, double wall_time, Origin origin);
  /// A point that the runtime has made for a rate meter. It takes no part in the order of the
  /// others.
  void add_idle(Series& series, Point point);
  void add_weighted(const Slot& slot, double weight, double wall_time, Origin origin);
  /// One call's scalars. Those that need no curve make one event.
  void add_group(std::span<const Slot> slots, double wall_time, Origin origin);
  /// An event of one series, or with one value for each of several.
  void add_event(std::span<Series* const> series, Encoding& encoded, Origin origin);

  [[nodiscard]] const CurveContext& context() const noexcept { return context_; }
  Series& series(std::uint32_t id) { return *track(id).series; }

  /// Whether any of the set's points are held.
  [[nodiscard]] bool busy(Set set) const noexcept { return !busy_[index(set)].empty(); }
  /// Releases what is due, and what is over the memory limit.
  void settle(Set set, const Pass& pass);
  void forget(std::uint32_t worker);
  void mark(Set set);
  void release_marked(Set set);
  /// For the scalars.
  void draft_marked();
  void write_packs() { packer_.write_all(); }
  /// Writes the packs and the contributions that have gathered.
  void write_gathered();
  /// Says that another process of the job has the tag, so that the combined curve replaces this
  /// writer's own.
  void hide(const std::string& tag);
  /// Shows the tags that no other process has claimed within `wait` seconds.
  void show_undecided(double now, double wait);
  /// Writes all that is held, and lets every tag start again at any step.
  void restart();

  char* append(std::size_t size, std::uint64_t calls) override {
    return segments_.append(size, calls);
  }

 private:
  struct Track {
    [[nodiscard]] bool is_direct_for(Origin origin) const noexcept {
      return direct_worker == origin.worker && !series->is_shared();
    }

    Series* series;
    ScalarEntry entry;
    QuickScalar quick{entry};
    /// The worker whose scalars may take the inline path, or 0.
    std::uint32_t direct_worker = 0;
    /// The first worker seen, or 0.
    std::uint32_t worker = 0;
    /// The step of the last point that went straight to the file, if none has taken the curve
    /// since.
    std::int64_t step = 0;
    bool has_step = false;
    bool shared = false;
    /// Whether a value had a weight, which other processes must hear of.
    bool weighted = false;
    /// Whether it has had many values of one step.
    bool pooled = false;
    bool listed_busy = false;
    bool warned = false;
    std::uint32_t repeats = 0;
    std::unique_ptr<Curve> curve = {};
  };

  static std::size_t index(Set set) noexcept { return static_cast<std::size_t>(set); }

  Track& track(std::uint32_t series) {
    if (series >= tracks_.size()) [[unlikely]] {
      add_tracks(series);
    }
    return tracks_[series];
  }

  void add_tracks(std::uint32_t last_series);
  /// Notes a point's worker and step, and returns whether the point needs a curve.
  bool inspect(Track& found, std::int64_t step, Origin origin) {
    return found.shared || inspect_unshared(found, step, origin);
  }
  bool inspect_unshared(Track& found, std::int64_t step, Origin origin);
  [[nodiscard]] bool job_needs_curve(const Track& found) const;
  Curve& curve_of(Track& found);

  void add_to_curve(Track& found, Point&& point) {
    if (!found.listed_busy) [[unlikely]] {
      make_busy(found, point.media() != nullptr ? Set::media : Set::scalars);
    }
    found.curve->add(std::move(point), found.shared);
  }
  void make_busy(Track& found, Set set);

  void write_direct(std::span<const Slot> slots, const Point& common);
  void note_trouble(std::uint32_t series, Trouble trouble);
  void warn_once(Track& found, const std::string& problem);

  WriterState& writer_;
  SegmentWriter& segments_;
  Reporter& reporter_;
  /// Null unless the writer is part of a job.
  std::unique_ptr<Shares> shares_;
  /// How many of the series have been looked at for options that the job must know.
  std::size_t declared_ = 0;
  CurveContext context_;
  Packer packer_{*this};
  /// By series id.
  std::vector<Track> tracks_;
  /// For each set, the series whose curves may hold points.
  std::array<std::vector<std::uint32_t>, 2> busy_;
  /// The curves that count their workers.
  std::vector<Curve*> counting_;
  std::vector<Slot> direct_;
  std::size_t warnings_ = 0;
};

}  // namespace ringscribe::detail
