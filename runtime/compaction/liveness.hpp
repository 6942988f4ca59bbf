#pragma once

#include <string>

#include "os/file_system.hpp"
#include "read/run_index.hpp"

namespace ringscribe::detail {

/// Whether a run may still be written to. Our own writers hold a lock, but others leave only hints,
/// and torch's does not even keep its file open.
struct Liveness {
  /// Empty for a finished run.
  std::string reason = {};
  /// False if the reason is only a hint.
  bool certain = false;
};

/// Refresh `index` first: a file that it has is then sealed for good if the run is finished.
Liveness liveness_of(FileSystem& files, RunIndex& index);

}  // namespace ringscribe::detail
