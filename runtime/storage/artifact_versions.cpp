#include "storage/artifact_versions.hpp"

#include <algorithm>
#include <charconv>

namespace ringscribe::detail {
namespace {

std::int64_t next_by_listing(FileSystem& files, const std::filesystem::path& folder) {
  std::int64_t next = 0;
  for (const std::string& name : files.list(folder)) {
    std::int32_t version = 0;
    const char* const end = name.data() + name.size();
    if (name.starts_with('v') && std::from_chars(name.data() + 1, end, version).ptr == end) {
      next = std::max(next, std::int64_t{version} + 1);
    }
  }
  return next;
}

}  // namespace

std::int64_t ArtifactVersions::next(const std::filesystem::path& folder) {
  const auto known = latest_.find(folder.native());
  // The user may have removed versions, and a writer that takes no lock may have added some.
  if (known != latest_.end() && files_.info(folder / name_of(known->second)) &&
      !files_.info(folder / name_of(known->second + 1))) {
    return ++known->second;
  }
  return latest_[folder.native()] = next_by_listing(files_, folder);
}

}  // namespace ringscribe::detail
