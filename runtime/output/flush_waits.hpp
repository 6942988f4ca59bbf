#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <vector>

#include "os/clock.hpp"

namespace ringscribe::detail {

class RunUpload;

/// The flushes of one run that wait for its store, and for the uploads of its parts. A wait ends
/// without an error when the store fails or falls silent, since the spool has the data. Times are
/// steady seconds. Only the executor's thread uses it.
class FlushWaits {
 public:
  /// `owing` has each upload of the executor whose store lacks something that was flushed.
  explicit FlushWaits(const std::set<RunUpload*>& owing) : owing_(owing) {}

  /// Calls `then` at once if the last flush has only just ended.
  void add(const RunUpload& whole, double deadline, std::function<void()> then);
  void tick(double now);
  /// Ends all waits.
  void release();
  [[nodiscard]] bool empty() const noexcept { return waits_.empty(); }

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
  std::vector<Wait> waits_;
  double last_ended_ = -never;
};

}  // namespace ringscribe::detail
