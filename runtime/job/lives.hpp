#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "curve/values.hpp"
#include "format/place.hpp"

namespace ringscribe::detail {

/// One writer, from its opening to its end.
struct Session {
  [[nodiscard]] bool is_old() const noexcept { return place.format < Place::present_format; }
  /// Whether its restarts also hold for fellow ranks that do not make them, and for named sub-runs.
  [[nodiscard]] bool leads() const noexcept { return parent == nullptr && place.rank == 0; }
  [[nodiscard]] const Session& root() const noexcept {
    return parent != nullptr ? parent->root() : *this;
  }

  Place place;
  /// Whether it has files in the run itself, and not only in a sub-run.
  bool in_run = false;
  /// Whether its file has no mark, as those of other libraries have not.
  bool unmarked = false;
  /// Whether that file has been placed among those that it overlaps in time.
  bool overlap_known = false;
  // `assign_lives` sets these.
  bool counts = false;
  Author author = {};
  const Session* parent = nullptr;
};

/// By id.
using Sessions = std::map<std::uint64_t, Session>;

/// The author of a writer that is alone in its life.
Author author_of(const Place& place);

/// Says which sessions count for the run that has the folder `name`, and which of them make one
/// life. It goes only by what their marks say, so every process that has the files finds the same.
void assign_lives(Sessions& sessions, Place::Joining joining, const std::string& name);

}  // namespace ringscribe::detail
