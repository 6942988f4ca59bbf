#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "format/place.hpp"
#include "layout/run_index.hpp"

namespace ringscribe::detail {

/// What has become of a run's latest life.
struct Outcome {
  /// Of a job's ranks, the one whose state comes last here gives that of the job.
  enum class State : std::uint8_t {
    /// Another library wrote it, and its files do not say.
    unrecorded,
    finished,
    /// It was closed, but some of its calls were dropped, or this copy lacks its end.
    incomplete,
    /// It was not closed, and its writer may be alive on another machine.
    unclosed,
    open,
    /// Its writer has died without a word.
    dead,
    failed,
  };

  /// Whether its curves may stop short of what was meant, or have gaps.
  [[nodiscard]] bool is_bad() const noexcept {
    return state == State::incomplete || state >= State::dead;
  }
  [[nodiscard]] bool never_closed() const noexcept {
    return state == State::unclosed || state == State::dead;
  }
  /// Such as `failed`.
  [[nodiscard]] const char* state_name() const;
  /// Such as `failed (SIGTERM)`, safe on a terminal.
  [[nodiscard]] std::string text() const;

  State state = State::unrecorded;
  /// Empty unless it has failed, is incomplete, or has the state of one of its ranks.
  std::string why = {};
  /// The name and the mark of its writer's newest file.
  std::string file = {};
  std::optional<Place> place = {};
  /// When the life began, in seconds since the Unix epoch.
  double life = 0;
};

/// It refreshes the index. A run that cannot be read is `unrecorded`, and reading it says why.
Outcome outcome_of(RunIndex& index);

}  // namespace ringscribe::detail
