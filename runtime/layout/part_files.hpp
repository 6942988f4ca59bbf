#pragma once

// A copy of a live run has only the start of the live file. If the run is copied again with no
// deleting, after compression has removed that file, the part stays beside the file's archive.

#include <cstdint>
#include <string>

#include "layout/run_index.hpp"

namespace ringscribe::detail {

enum class Likeness : std::uint8_t { none, first_has_all, second_has_more };

/// Whether one file is the start of the other. Of their first records only the times count, since
/// a writer changes that record when it ends.
Likeness likeness_of(OpenSegment first, OpenSegment second);

enum class Original : std::uint8_t {
  /// Nothing shows that the file was ever longer, or there is no original.
  whole,
  part_of_archive,
  /// It ends before an archive without media does, or before its section of a preview.
  part_of_thinned,
  /// It and its archive have different bytes.
  differs,
};

/// Compares a segment's original event file with what compression has made of it. That takes no
/// reading if the archive has the original's size.
Original judge_original(RunIndex& index, const std::string& name);

inline bool is_part(Original original) noexcept {
  return original == Original::part_of_archive || original == Original::part_of_thinned;
}

}  // namespace ringscribe::detail
