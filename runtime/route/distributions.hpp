#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "enqueue/writer_state.hpp"
#include "route/value_logger.hpp"
#include "threads/timer.hpp"

namespace ringscribe::detail {

/// Ends the intervals of one writer's distributions, and logs them. Only its writer's strand
/// uses it.
///
/// An interval ends by swapping every thread's buckets. A thread that was preempted inside a call
/// still has its old ones, so the interval is written when a later look finds that it has left
/// them.
class Distributions {
 public:
  /// `continues_run` says that the directory has files of an earlier writer.
  Distributions(const WriterState& writer, ValueLogger& logger, const Strand& strand,
                bool continues_run)
      : writer_(writer),
        logger_(logger),
        timer_(strand, [this] { end_due(); }),
        looks_(strand, [this] { look_for_values(); }),
        continues_run_(continues_run) {}

  void add(Series& series);
  /// Counts a value that came through a ring.
  void add_stray(const Series& series, double value, std::uint64_t count);

  /// Ends each interval that has values now, and calls `then` when they are written.
  void flush(std::function<void()> then);
  /// The same for good, and with the totals.
  void close(std::function<void()> then);
  /// Has the next intervals begin at `step`.
  void restart(std::int64_t step);

 private:
  /// Why the buckets are swapped. Each does what those before it do. A long interval is logged in
  /// pieces, so that a kill loses little of it.
  enum class Cause : std::uint8_t { none, piece, clock, flush, close };

  struct Entry {
    explicit Entry(Series& of);

    Series& series;
    Tallies& tallies;
    /// Of the open interval.
    ClockSample began;
    /// In steady seconds.
    double due = 0;
    double piece_due = 0;
    std::int64_t position = lowest_step;
    /// Whether the open interval has had values, and whether any has.
    bool has_values = false;
    bool ever_had_values = false;
    /// Why the open interval must end, and why the one before is ending, and when it did.
    Cause wanted = Cause::none;
    Cause ending = Cause::none;
    ClockSample ended;
    /// The first look after its latest value, in steady seconds.
    double last_value = -never;
    Gathered gathered;
    bool closed = false;
  };

  void want(Cause cause, std::function<void()> then);
  void end_due();
  void look_for_values();
  void advance();
  void set_timer();
  void finish_if_gathered(Entry& entry);
  void write_interval(Entry& entry);
  void write_span(Entry& entry);
  std::int64_t step_now();
  void begin_interval(Entry& entry, const ClockSample& now) const;

  const WriterState& writer_;
  ValueLogger& logger_;
  Timer timer_;
  Timer looks_;
  bool continues_run_;
  std::deque<Entry> entries_;
  std::int64_t first_step_ = lowest_step;
  /// In steady seconds.
  double restarted_at_ = -never;
  /// The writer's step at the latest restart, until it has been set anew.
  std::optional<std::int64_t> abandoned_step_;
  std::vector<std::function<void()>> waiting_;
};

}  // namespace ringscribe::detail
