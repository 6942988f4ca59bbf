#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "os/file_system.hpp"
#include "ringscribe/upload.hpp"
#include "upload/destination.hpp"
#include "upload/spool.hpp"

namespace ringscribe::detail {

/// Uploads all that is left in a spool without a writer. Returns its warnings. Throws on failure.
std::vector<std::string> finish_spool(FileSystem& files, const std::shared_ptr<Store>& store,
                                      const std::filesystem::path& root, const IdleSpool& spool,
                                      UploadProgress& progress);

/// As `finish_upload`. The spool must be private from `top` down, if that is a folder around it.
Status finish_spools(const std::filesystem::path& spool, const std::shared_ptr<Store>& store,
                     const std::filesystem::path& top);

}  // namespace ringscribe::detail
