#pragma once

#include <filesystem>
#include <mutex>
#include <utility>
#include <vector>

#include "os/file_system.hpp"
#include "read/restarts.hpp"

namespace ringscribe::detail {

/// The directory above some runs, which is read at most once for all of them. Thread-safe.
class ParentRun {
 public:
  explicit ParentRun(std::filesystem::path directory) : directory_(std::move(directory)) {}

  /// Those of `resume_from`.
  const std::vector<TimedRestart>& restarts(FileSystem& files);

 private:
  std::filesystem::path directory_;
  std::once_flag read_;
  std::vector<TimedRestart> restarts_;
};

}  // namespace ringscribe::detail
