#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "os/file_system.hpp"

namespace ringscribe::detail {

/// A run directory that no other writer has. With two live files in one directory, TensorBoard's
/// Python loader follows only one, and its default loader lets them erase each other's points.
struct RunClaim {
  std::filesystem::path directory;
  std::unique_ptr<Lock> lock;
  /// The directories that had to be made.
  std::vector<std::filesystem::path> created;
};

/// Claims `wanted`, or else the first free one of its sub-runs `writer-2`, `writer-3` and so on.
/// Without `lock`, it only creates `wanted`.
RunClaim claim_run(FileSystem& files, const std::filesystem::path& wanted, bool lock);

}  // namespace ringscribe::detail
