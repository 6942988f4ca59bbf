#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <vector>

#include "os/clock.hpp"
#include "output/services.hpp"
#include "threads/timer.hpp"

namespace ringscribe::detail {

/// The flushes of one run that wait for its store, and for the uploads of its parts. A wait ends
/// without an error when the store fails or falls silent, since the spool has the data. Times are
/// steady seconds. Only its writer's strand uses it.
class FlushWaits {
 public:
  explicit FlushWaits(const Services& services)
      : owing_(services.owing), timer_(services.strand, [this] { review(); }) {}

  /// Calls `then` at once if the last flush has only just ended.
  void add(double deadline, std::function<void()> then);
  /// Ends the waits that are over.
  void review();
  /// Ends all waits.
  void release();

 private:
  struct Debt {
    /// It may be gone, unless it is among those that are owing.
    RunUpload* upload;
    std::uint64_t round;
  };
  struct Wait {
    std::vector<Debt> debts;
    double deadline;
    std::function<void()> then;
  };

  bool is_over(Wait& wait, double now) const;

  const std::set<RunUpload*>& owing_;
  Timer timer_;
  std::vector<Wait> waits_;
  double last_ended_ = -never;
};

}  // namespace ringscribe::detail
