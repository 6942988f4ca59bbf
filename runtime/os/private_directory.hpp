#pragma once

// Directories that only this user can reach. Failures and refusals throw `std::system_error`.

#include <filesystem>
#include <vector>

namespace ringscribe::detail {

/// Creates what is missing of an absolute path for this user alone, whatever the umask. Refuses it
/// if another user owns `directory` or could write to it, or could replace it by way of a folder
/// from `top` down. Those folders may be root's, or sticky as `/tmp` is. None that exists is
/// changed.
void claim_directory(const std::filesystem::path& top, const std::filesystem::path& directory);

/// Takes all access away from other users. Refuses a directory that is another user's.
void make_private(const std::filesystem::path& directory);

/// The folders around `directory` that are this user's and private.
std::vector<std::filesystem::path> private_folders_around(const std::filesystem::path& directory);

}  // namespace ringscribe::detail
