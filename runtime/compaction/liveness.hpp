#pragma once

#include <string>

#include "layout/run_index.hpp"
#include "os/file_system.hpp"

namespace ringscribe::detail {

/// Says whether a run may still be written to. ringscribe's writers hold a lock and keep a marker.
/// Other writers leave only hints, and torch's writer does not even keep its file open.
struct Liveness {
  /// Why the run seems to be live. Empty for a finished run.
  std::string reason = {};
  /// False if the reason is only a hint.
  bool certain = false;
};

/// Refresh `index` before calling this. Then, if the run turns out to be finished, every file in
/// the index is known to be sealed for good.
Liveness liveness_of(FileSystem& files, RunIndex& index);

/// Removes the markers in the index, because the user says that their writers have ended.
void declare_finished(FileSystem& files, const RunIndex& index);

}  // namespace ringscribe::detail
