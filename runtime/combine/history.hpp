#pragma once

// Which of a job's values were abandoned when it, or one of its workers, went back.
//
// A worker abandons its own values as a run does: by a restart, or by going back on a tag. The
// job's lead, which is rank 0 or the parent, also does so for all workers. Each start of the lead
// begins an attempt, and what a later attempt records replaces what earlier ones had from that step
// on.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "combine/source.hpp"
#include "os/clock.hpp"
#include "read/restarts.hpp"

namespace ringscribe::detail {

inline constexpr std::int64_t highest_step = std::numeric_limits<std::int64_t>::max();

/// Where one worker went back on one tag. A position counts the worker's values.
class TagHistory {
 public:
  /// Takes each value in turn. `restarts` counts those of the worker so far. If the value abandons
  /// earlier ones, it returns the step from which it does.
  std::optional<std::int64_t> learn(const Contributed& value, std::uint64_t position,
                                    const Source& source, std::size_t restarts);
  /// For a second pass over the values.
  bool abandons(std::uint64_t position, std::int64_t step) {
    return rewinds_.abandon(position, step);
  }

  /// The lowest key of all, and how far any key was below an earlier one that stands.
  [[nodiscard]] std::int64_t lowest_key() const noexcept { return lowest_key_; }
  [[nodiscard]] std::uint64_t disorder() const noexcept { return disorder_; }

  struct Lowest {
    std::size_t session;
    std::int64_t step;
  };
  /// For each session that has the tag, its lowest step.
  [[nodiscard]] const std::vector<Lowest>& lowest() const noexcept { return lowest_; }

 private:
  Rewinds rewinds_;
  std::vector<Lowest> lowest_;
  std::size_t restarts_ = 0;
  std::int64_t last_step_ = 0;
  /// Where the tag last started again, and its lowest step since.
  std::optional<std::uint64_t> started_again_at_;
  std::int64_t lowest_since_ = highest_step;
  std::int64_t lowest_key_ = highest_step;
  std::int64_t highest_key_ = 0;
  std::uint64_t disorder_ = 0;
};

/// A `resume_from` of one worker.
struct Restart {
  double wall_time = 0;
  std::int64_t step = 0;
  std::size_t session = 0;
  /// Whether its session had recorded nothing before it.
  bool at_start = false;
};

/// The starts and the restarts of a job's lead.
class Attempts {
 public:
  static bool leads(const Source& source, const Session& session) noexcept;

  /// Call it for each source, then `assign` for each, and then `add_restarts` for each.
  void add_starts(const Source& source);
  /// Sets the attempt of each of its sessions.
  void assign(Source& source);
  void add_restarts(const Source& source, std::span<const Restart> restarts);

  [[nodiscard]] std::size_t latest() const noexcept {
    return starts_.empty() ? 0 : starts_.size() - 1;
  }
  /// Whether the session has no part in the next attempt.
  [[nodiscard]] bool precedes_next(const Session& session) const noexcept {
    // A pool's process closes its sub-run only when it is given the next attempt's writer.
    const bool ended_late = session.closed && session.place.role == Place::Role::child;
    return session.superseded ||
           (session.attempt < latest() &&
            (ended_late ? session.last_active : session.end) < starts_[session.attempt + 1].time);
  }

  /// The last attempt that the session is part of.
  [[nodiscard]] std::size_t last_of(const Session& session) const noexcept {
    return precedes_next(session) ? session.attempt : latest();
  }
  /// When the latest attempt began, in seconds since the Unix epoch. Infinity if it is the first.
  [[nodiscard]] double latest_start() const noexcept {
    return latest() != 0 ? starts_.back().time : never;
  }

  /// A restart of the lead, as it applies to one worker.
  struct Cut {
    std::int64_t step = 0;
    double wall_time = 0;
    std::size_t attempt = 0;
    /// When the lead opened its writer, if the restart was the first thing that it did.
    std::optional<double> first_after = {};
    /// Whether the lead is a rank.
    bool of_rank = false;
    const Source* source = nullptr;

    [[nodiscard]] bool abandons(const Contributed& value, const Session& session) const noexcept;
    /// Whether a rank may have recorded the value either before it went back, or after.
    [[nodiscard]] bool leaves_in_doubt(const Contributed& value,
                                       const Session& session) const noexcept {
      return of_rank && !first_after && value.step >= step && session.attempt <= attempt;
    }
  };
  /// The lead's restarts that a worker has not made itself, given its `own`.
  [[nodiscard]] std::vector<Cut> cuts_for(const Source& source, std::span<const Restart> own) const;

 private:
  struct Start {
    double time = 0;
    double end = 0;
    Place place = {};
  };

  [[nodiscard]] std::size_t attempt_at(double time) const noexcept;
  /// For a session that opened between two leads. `before` is the last of its source, or null.
  [[nodiscard]] bool belongs_to_next(const Source& source, const Session& session,
                                     const Session* before) const noexcept;

  /// By time.
  std::vector<Start> starts_;
  bool joined_ = false;
  /// By time.
  std::vector<Cut> cuts_;
};

}  // namespace ringscribe::detail
