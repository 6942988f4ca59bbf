#include "storage/artifact_versions.hpp"

#include <algorithm>
#include <charconv>

namespace ringscribe::detail {
namespace {

std::int64_t next_by_listing(FileSystem& files, const std::filesystem::path& folder) {
  std::int64_t next = 0;
  for (const std::string& name : files.list(folder)) {
    next = std::max(next, ArtifactVersions::number_of(name) + 1);
  }
  return next;
}

}  // namespace

std::int64_t ArtifactVersions::number_of(const std::string& name) {
  std::int32_t number = -1;
  const char* const end = name.data() + name.size();
  const bool whole =
      name.starts_with('v') && std::from_chars(name.data() + 1, end, number).ptr == end;
  return whole ? number : -1;
}

std::int64_t ArtifactVersions::next(const std::filesystem::path& folder) {
  const auto known = latest_.find(folder.native());
  // The user may have removed versions, and a writer that takes no lock may have added some.
  if (known != latest_.end() && files_.info(folder / name_of(known->second)) &&
      !files_.info(folder / name_of(known->second + 1))) {
    return ++known->second;
  }
  const std::int64_t listed = next_by_listing(files_, folder);
  return latest_[folder.native()] =
             std::max(listed, first_free ? first_free(folder.filename()) : 0);
}

}  // namespace ringscribe::detail
