#pragma once

#include "read/sweep.hpp"

namespace ringscribe::detail {

/// Finds the runs that count and have one origin, which a copy of a directory gives them. A copy
/// under a `latest` folder stops counting if it has no more points than its original, because tools
/// such as `scp -r` make it from a link. Any other may be meant, and only gets a note.
void note_copied_runs(Sweep& sweep);

}  // namespace ringscribe::detail
