#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "os/file_system.hpp"

namespace ringscribe::detail {

/// Finds the sub-runs that workers write, by the mark in their files. Others, such as those of
/// `add_scalars` or a run that merely lies inside this one, are passed by.
class WorkerSubRuns {
 public:
  WorkerSubRuns(FileSystem& files, std::filesystem::path run)
      : files_(files), run_(std::move(run)) {}

  /// Of the `entries` of the sub-run `parent`, which is empty for the run itself, returns the paths
  /// in the run of those that are newly found to be workers.
  std::vector<std::string> find_new(const std::string& parent, std::vector<std::string> entries);

  /// Those that have event files, but no mark of a worker.
  [[nodiscard]] const std::set<std::string>& passed_by() const noexcept { return passed_by_; }

 private:
  bool is_worker(const std::string& name);

  FileSystem& files_;
  std::filesystem::path run_;
  std::set<std::string> found_;
  /// The real paths of those, so that a link does not count one twice.
  std::set<std::filesystem::path> real_paths_;
  /// Each entry that is no worker, as it was when that was decided.
  std::map<std::string, FileInfo> others_;
  std::set<std::string> passed_by_;
};

}  // namespace ringscribe::detail
