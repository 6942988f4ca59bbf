#pragma once

#include <filesystem>

#include "os/file_system.hpp"

namespace ringscribe::detail {

/// Writes a gzip copy of a sealed event file beside it. The archive gets its name only once it is
/// whole and synced. Throws on failure, and then leaves nothing behind.
void archive_segment(FileSystem& files, const std::filesystem::path& segment);

}  // namespace ringscribe::detail
