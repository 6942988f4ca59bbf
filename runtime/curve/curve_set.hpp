#pragma once

#include <deque>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "curve/curve.hpp"

namespace ringscribe::detail {

/// The curves of one run. Only those that have something to do cost any time.
class CurveSet {
 public:
  struct Entry {
    Curve curve;
    /// While it is being repaired, what it is given waits.
    bool frozen = false;
    bool fresh = false;
    bool waiting = false;
    bool damaged = false;
  };

  explicit CurveSet(CurveContext& context) : context_(context) {}

  /// An entry never moves.
  Entry& entry_of(const std::string& tag);
  Entry* find(const std::string& tag);
  [[nodiscard]] bool empty() const noexcept { return entries_.empty(); }

  /// Absent if the values were left out, because `series` disagrees with the tag's options.
  /// `series` must not change while the entry is frozen.
  std::optional<Members::Change> add(Entry& entry, const Declaration& series, const Author& author,
                                     Batch& batch, double now);
  void end(std::uint64_t session);
  /// Shows what is due of the curves that have had values since the last call.
  void show_fresh(EventSink& sink, double now);
  void show_waiting(EventSink& sink, Urge urge, double now);
  [[nodiscard]] bool waiting() const noexcept { return !waiting_.empty(); }
  /// Whether `show_waiting` may soon show more with no further value. If not, all that wait do so
  /// for a member, which takes seconds to count as silent.
  [[nodiscard]] bool is_stirring() const noexcept { return stirring_; }

  [[nodiscard]] bool damaged() const noexcept { return !damaged_.empty(); }
  /// Freezes those that need repair, or all, and returns them.
  std::vector<Entry*> freeze(bool all);
  /// Gives a frozen curve what has been read for it.
  void replace(Refolded repaired, double now);
  /// Lets them go on, and gives them what has waited. That is all of `author`.
  void thaw(const Author& author, bool repaired, double now);

  [[nodiscard]] std::vector<Standing> standings() const;

 private:
  struct Parked {
    Entry* entry;
    const Declaration* series;
    Batch batch;
    std::optional<Shelf::Spot> spot;
    std::size_t bytes;
  };

  void note(Entry& entry);

  CurveContext& context_;
  std::unordered_map<std::string, Entry> entries_;
  std::vector<Entry*> fresh_;
  std::vector<Entry*> waiting_;
  std::vector<Entry*> damaged_;
  std::vector<Entry*> frozen_;
  bool all_frozen_ = false;
  bool stirring_ = false;
  std::deque<Parked> parked_;
};

}  // namespace ringscribe::detail
