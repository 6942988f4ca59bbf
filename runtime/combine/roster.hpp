#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "combine/job.hpp"

namespace ringscribe::detail {

/// Which of a live job's workers are still to be waited for.
class Roster {
 public:
  explicit Roster(Job& job);

  /// Call it before a look, so that a worker that is found dead has all its values read by the end.
  void try_locks(double now);
  /// Call it after the look.
  void update(double now);

  /// The other processes that are alive, and the ranks that have yet to appear.
  [[nodiscard]] std::size_t awaited() const noexcept { return alive_ + missing_ranks_; }
  /// How long a step waits: `merge_wait`, and the time that a worker takes to flush.
  [[nodiscard]] double wait() const noexcept { return job_.options.merge_wait + longest_flush_; }
  /// The key below which all that are waited for have passed the tag, if that is known.
  [[nodiscard]] std::optional<std::int64_t> passed(const JobTag& tag, double now) const;

 private:
  [[nodiscard]] bool is_owner(const JobWorker& worker) const;
  /// When the owner opened its writer, if it had closed one before. The other ranks will do so too.
  [[nodiscard]] double owner_reopened() const;
  [[nodiscard]] bool is_alive(const JobWorker& worker) const;
  [[nodiscard]] bool is_waited_for(const JobWorker& worker, double now) const;

  Job& job_;
  /// False on a file system that grants every lock.
  bool locks_work_;
  std::size_t alive_ = 0;
  std::size_t missing_ranks_ = 0;
  std::size_t waited_for_ = 0;
  bool has_ranks_ = false;
  double longest_flush_ = 0;
};

}  // namespace ringscribe::detail
