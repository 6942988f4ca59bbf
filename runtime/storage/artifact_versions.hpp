#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include "os/file_system.hpp"

namespace ringscribe::detail {

/// Numbers the versions of a run's artifacts, without listing all earlier ones each time. Use it
/// from one thread at a time.
class ArtifactVersions {
 public:
  explicit ArtifactVersions(FileSystem& files) : files_(files) {}

  /// The name of a version's folder.
  static std::string name_of(std::int64_t version) { return 'v' + std::to_string(version); }
  /// The version that such a name stands for, or -1 for any other name.
  static std::int64_t number_of(const std::string& name);

  /// The version after the latest in an artifact's folder, which must exist.
  std::int64_t next(const std::filesystem::path& folder);

  /// Gives the lowest version that an artifact may get. A spool sets it, since versions leave it.
  std::function<std::int64_t(const std::string& artifact)> first_free;

 private:
  FileSystem& files_;
  /// By folder, what `next` last returned.
  std::map<std::string, std::int64_t> latest_;
};

}  // namespace ringscribe::detail
