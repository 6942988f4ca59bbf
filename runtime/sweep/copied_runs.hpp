#pragma once

#include "os/file_system.hpp"
#include "sweep/sweep.hpp"

namespace ringscribe::detail {

/// Tools such as `scp -r` turn a `latest` link into a folder. A run under such a folder stops
/// counting if each of its event files is that of another run, copied a little sooner or later.
/// Other runs with one origin may be meant to count, as branches are, and only get a note.
void leave_out_copied_runs(FileSystem& files, Sweep& sweep);

}  // namespace ringscribe::detail
