#pragma once

// A free lock does not show that a run has no writer: the lock may not reach other machines, and
// some writers take none. So each writer keeps a marker in its directory. It has finished only when
// the marker is gone, or when its process is known to have ended.

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "encode/file_names.hpp"
#include "os/file_system.hpp"

namespace ringscribe::detail {

/// For a writer of this process. `lock` is the one that it has on its directory, or null.
WriterMarker new_writer_marker(Lock* lock);

/// Removes those of the markers among a directory's `names` whose writers are known to have died,
/// and returns the others, except `own`. Give `holds_lock` only while the lock of `own` is held.
std::vector<WriterMarker> unfinished_writers(FileSystem& files,
                                             const std::filesystem::path& directory,
                                             std::span<const std::string> names,
                                             const WriterMarker& own, bool holds_lock);

/// Whether a writer is known to be at work. `names` are those in the directory.
bool has_writer(FileSystem& files, const std::filesystem::path& directory,
                std::span<const std::string> names);

/// Such as `process 12 on the host "node-3"`.
std::string describe_writer(const WriterMarker& writer);

}  // namespace ringscribe::detail
