#pragma once

#include <boost/container/deque.hpp>
#include <cstdint>
#include <memory>
#include <optional>

#include "curve/fold.hpp"
#include "curve/shown_points.hpp"
#include "curve/standing.hpp"
#include "curve/worker_count.hpp"

namespace ringscribe::detail {

/// What the curves of one run have in common.
struct CurveContext {
  Shelf& shelf;
  bool exact_scalars = false;
  /// How long a new member's first point waits for others, in seconds.
  double merge_wait = 0;
  /// Whether other processes may record the same tags.
  bool in_company = false;
  /// Whether the newest points are drafts even when all is shown, as for the reader of a live run.
  bool may_go_on = false;
  WorkerCount workers = {};
  std::vector<Folded> scratch = {};
  std::vector<Value> singles = {};
};

/// How much a curve is to show.
enum class Urge : std::uint8_t {
  /// What every member has passed.
  due,
  /// Also what every member has reached, while drafts are seldom written again.
  draft,
  /// The same, with no wait for unknown members.
  flush,
  /// Everything, with the total of a distribution.
  all,
};

/// What has been read from a tag's logs.
struct Refolded {
  Refolded(Standing known, Shelf& shelf)
      : standing(std::move(known)), members(shelf), shown(shelf) {}

  Standing standing;
  /// The points through this position are final. Both of the others begin above it.
  std::optional<std::int64_t> floor = {};
  Members members;
  ShownPoints shown;
  /// Whether each value is to be an event of its own, as it is in other libraries' files.
  bool as_rows = false;
};

/// Decides when each point of one tag is shown. What the points are is up to `Members`.
///
/// Values wait until every member has passed their position. They are then folded and forgotten,
/// and the floor rises. A value at or below the floor is late: the curve only notes that it needs
/// repair.
class Curve {
 public:
  Curve(CurveContext& context, Refolded start);

  [[nodiscard]] const Declaration& series() const noexcept { return state_.standing.series; }
  /// The latest that has recorded it.
  [[nodiscard]] bool lingers(const Author& author) const noexcept {
    return author.line == 0 && !author.outlives && author.life < life();
  }
  [[nodiscard]] double life() const noexcept { return state_.standing.life; }
  /// Takes what a worker says of the tag. Its values may be added unless that `differs`.
  Fit declare(const Declaration& given, const Author& author);
  /// `now` is in steady seconds.
  Members::Change add(const Author& author, Batch& batch, double now);
  /// Says that a session has ended, with all its workers.
  void end(std::uint64_t session);
  void show(EventSink& sink, Urge urge, double now);
  /// Whether `show` may have something to do without more values.
  [[nodiscard]] bool waiting() const noexcept { return !all_shown_; }

  /// Whether it has stopped with more to show at once.
  [[nodiscard]] bool has_backlog() const noexcept { return backlog_; }
  /// Whether some points wait only for `merge_wait` to pass.
  [[nodiscard]] bool is_pinned() const noexcept { return !pins_.empty(); }

  // While a tag has one worker and rising steps, its points go straight to the file.
  [[nodiscard]] bool may_go_plain(const Author& author, std::int64_t step) const noexcept;
  /// Call it before the first such point.
  void go_plain(EventSink& sink, const Author& author, std::int64_t step);
  /// And this with the last, before anything else.
  void end_plain(const Author& author, std::int64_t number, const Value& last, bool ended);

  /// From where it needs repair.
  [[nodiscard]] const Opening& damage() const noexcept { return damage_; }
  /// For when a repair has been tried, whatever it found.
  void forget_damage() noexcept { damage_ = {}; }
  [[nodiscard]] Standing standing() const;
  /// Goes on from what a repair has read.
  void replace(Refolded repaired, double now);

 private:
  /// Keeps the points from a position on waiting, for members that are not known yet.
  struct Pin {
    std::int64_t position;
    double until;
  };
  /// The position that all members have reached, and whether they have finished it.
  struct Frontier {
    std::int64_t position;
    bool complete;
  };
  /// A window of reduced points.
  struct OpenWindow {
    std::int64_t number;
    Cell cell;
  };
  /// What it takes to go on from the floor. A draft works on a copy.
  struct Progress {
    std::int64_t shown_step = lowest_step;
    std::optional<std::int64_t> idle_step = {};
    std::optional<OpenWindow> window = {};
  };
  /// One call of `fold`.
  struct Pass {
    EventSink& sink;
    Progress& progress;
    /// Whether the values stay, so that their points can be folded again.
    bool keeps;
    bool draft;
  };

  void begin_life(const Author& author, const Batch& batch);
  void pin(std::int64_t position, double now);
  [[nodiscard]] Frontier frontier(std::int64_t last, double now);
  [[nodiscard]] std::optional<std::int64_t> first_held() const noexcept;
  /// Returns the last position that it has done, if any.
  std::optional<std::int64_t> fold(Pass& pass, std::int64_t through, std::size_t most_rounds);
  void show_newest(EventSink& sink, Urge urge, Frontier reached, std::int64_t last);
  [[nodiscard]] bool takes_singles(const Pass& pass) const noexcept;
  void take_reduced(Pass& pass, const Folded& folded);
  void take_cell(Pass& pass, std::int64_t position, const FoldedCell& folded);
  void write_window(Pass& pass);
  void write(Pass& pass, FoldedPoint point, std::uint32_t processes);
  void write_total(EventSink& sink);

  CurveContext& context_;
  Refolded state_;
  /// Made for the first point, and again when the declaration has changed.
  std::unique_ptr<PointWriter> writer_;
  Progress progress_;
  Opening damage_;
  /// Both their positions and their times rise.
  boost::container::deque<Pin, void,
                          boost::container::deque_options_t<boost::container::block_size<8>>>
      pins_;
  /// The longest that a member has paused, in seconds.
  double longest_gap_ = 0;
  std::uint64_t points_ = 0;
  std::uint64_t rewrites_ = 0;
  bool all_shown_ = false;
  bool backlog_ = false;
  /// Whether two workers have given one step, and whether any has come out of turn.
  bool overlaps_ = false;
  bool unruly_ = false;
  /// Whether a second process has recorded it in this life.
  std::optional<std::uint64_t> only_session_;
  bool of_job_ = false;
};

/// The step of a distribution's interval, after one at `before`.
inline std::int64_t step_of_interval(const Cell& cell, std::int64_t before) noexcept {
  return cell.step == lowest_step && before == lowest_step
             ? 0
             : std::max(cell.step, step_after(before));
}

/// Gives a batch the form that the tag keeps, since a window's values may come one by one.
void make_cells(const Declaration& series, Batch& batch);

}  // namespace ringscribe::detail
