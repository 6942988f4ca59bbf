#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "os/file_system.hpp"
#include "ringscribe/reader.hpp"

namespace ringscribe::detail {

class ParentRun;

struct FoundRun {
  /// Relative to the path that was searched, which is itself `.`.
  std::string name;
  std::filesystem::path directory;
  /// The file's name, if the path was a file's.
  std::string only = {};
  /// Set by `TreeEvents`. Runs in one directory share it.
  std::shared_ptr<ParentRun> parent = {};
};

/// The directories at or under `path` that have event files or archives, by name. Links are
/// followed, each directory once. Throws if the path is missing; a directory under it that cannot
/// be listed is a notice.
std::vector<FoundRun> find_runs(FileSystem& files, const std::filesystem::path& path,
                                const std::function<void(const ReadNotice&)>& on_notice);

/// Throws `std::invalid_argument`, saying that there are no event files at `path`.
[[noreturn]] void refuse_empty_tree(const std::filesystem::path& path);

}  // namespace ringscribe::detail
