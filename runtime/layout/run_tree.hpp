#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "os/file_system.hpp"
#include "ringscribe/reader.hpp"

namespace ringscribe::detail {

class Teams;

struct FoundRun {
  /// Relative to the path that was searched, which is itself `.`. For several paths, it is relative
  /// to the deepest directory that holds them all.
  std::string name;
  std::filesystem::path directory;
  /// The file's name, if the path was a file's.
  std::string only = {};
  /// Set by `TreeEvents`. The runs of a tree share it.
  std::shared_ptr<Teams> teams = {};
  /// The directory, with no links in its path.
  std::filesystem::path real = {};
  /// The index of the path that it was found under.
  std::size_t given = 0;
  /// Whether it is a worker of a run whose raw values are read too.
  bool counted_above = false;
};

/// Whether a folder has the name that people give to a link to their newest run.
inline bool is_named_latest(const std::filesystem::path& folder) {
  return folder.filename().native().starts_with("latest");
}

enum class MissingPaths : std::uint8_t { refuse, skip };

/// The directories at or under `paths` that have event files or archives, by name, but none inside
/// a run's artifacts. Links are followed, each directory once. To refuse a path is to throw. A
/// directory under it that cannot be listed is a notice.
std::vector<FoundRun> find_runs(FileSystem& files, std::span<const std::filesystem::path> paths,
                                const std::function<void(const ReadNotice&)>& on_notice,
                                MissingPaths missing = MissingPaths::refuse);

/// Throws `std::invalid_argument`, saying that there are no event files at `paths`.
[[noreturn]] void refuse_empty_tree(std::span<const std::filesystem::path> paths);

}  // namespace ringscribe::detail
