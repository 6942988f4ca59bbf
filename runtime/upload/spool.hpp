#pragma once

// What lies in a spool, which is the local directory of a writer that uploads its run.

#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "os/clock.hpp"
#include "os/file_system.hpp"

namespace ringscribe::detail {

/// One writer's files, without those of sub-runs and work in progress. Paths are relative.
struct SpoolContents {
  /// Event files with their sizes, in order.
  std::map<std::string, std::uint64_t> events;
  /// The folders of artifacts' versions, oldest first for each artifact.
  std::vector<std::filesystem::path> versions;
  /// Each alias of an artifact, and the name of the version that it stands for.
  std::vector<std::pair<std::filesystem::path, std::string>> aliases;
  std::vector<std::filesystem::path> embedding_files;
  /// Such as a loss monitor's log. These stay in the spool.
  std::vector<std::filesystem::path> others;
  /// Folders that hold nothing, or only such folders, innermost first.
  std::vector<std::filesystem::path> empty_folders;
};

SpoolContents list_spool(FileSystem& files, const std::filesystem::path& directory);
// The sizes of what will leave the spool once it is uploaded.
std::uint64_t event_bytes(FileSystem& files, const std::filesystem::path& directory);
std::uint64_t side_bytes(FileSystem& files, const std::filesystem::path& directory);
/// Whether any of that is in the directory or in its sub-runs, or a writer is open there.
bool has_backlog(FileSystem& files, const std::filesystem::path& directory);

/// Throws `std::invalid_argument` if the directory holds an ordinary run, whose files an upload
/// would remove.
void check_fit_for_spool(FileSystem& files, const std::filesystem::path& directory);
/// Makes a directory a spool, after that check.
void enter_spool(FileSystem& files, const std::filesystem::path& directory);
bool is_spool(FileSystem& files, const std::filesystem::path& directory);

/// On a shared disk, the last event file of each writer of another machine that has not closed.
/// Nothing shows whether that writer has died, so the file must stay.
std::set<std::string> live_elsewhere(FileSystem& files, const std::filesystem::path& directory);

/// The name of the version, from a link or from the file that stands in for one.
std::string version_of_alias(FileSystem& files, const std::filesystem::path& alias);

/// A spool that has no writer on this machine.
struct IdleSpool {
  std::filesystem::path directory;
  /// Event files before this name are sealed. A new writer's files would come after it.
  std::string sealed_before;
  /// If it may have a writer on another machine, when that last wrote, in Unix seconds.
  double quiet_since = -never;
};

struct FoundSpools {
  std::vector<IdleSpool> idle;
  /// These have a writer, which also answers for the spools inside them.
  std::vector<std::filesystem::path> busy;
};

/// The spools below `directory`, and with `itself` that one too.
FoundSpools find_spools(FileSystem& files, const std::filesystem::path& directory, bool itself);

}  // namespace ringscribe::detail
