#include "os/private_directory.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string>
#include <system_error>

#include "base/utf8.hpp"

namespace ringscribe::detail {
namespace {

using FolderPath = std::filesystem::path;

[[noreturn]] void fail_at_folder(int error, const char* doing, const FolderPath& folder) {
  throw std::system_error(error, std::generic_category(),
                          std::string("cannot ") + doing + ' ' + quote_path(folder.native()));
}

[[noreturn]] void refuse_folder(const FolderPath& folder, const char* reason) {
  throw std::system_error(
      std::make_error_code(std::errc::permission_denied),
      "a spool must be private, but " + quote_path(folder.native()) + ' ' + reason);
}

bool is_own_or_roots(const struct stat& found) {
  return found.st_uid == ::geteuid() || found.st_uid == 0;
}

bool is_private(const struct stat& found) {
  return found.st_uid == ::geteuid() && (found.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

/// Whoever owns a link chooses where it leads, so that counts as much as the folder's owner.
struct stat look_at_folder(const FolderPath& folder) {
  struct stat link{};
  struct stat found{};
  if (::lstat(folder.c_str(), &link) != 0 || ::stat(folder.c_str(), &found) != 0) {
    fail_at_folder(errno, "look at", folder);
  }
  if (!S_ISDIR(found.st_mode)) {
    fail_at_folder(ENOTDIR, "use", folder);
  }
  if (S_ISLNK(link.st_mode) && !is_own_or_roots(link)) {
    refuse_folder(folder, "is a link of another user: choose another directory");
  }
  return found;
}

void create_privately(const FolderPath& folder) {
  if (::mkdir(folder.c_str(), S_IRWXU) != 0) {
    const int error = errno;
    if (std::error_code ignored; !is_directory(folder, ignored)) {
      fail_at_folder(error == EEXIST ? ENOTDIR : error, "create the directory", folder);
    }
  }
}

constexpr const char* is_anothers = "belongs to another user: choose another directory";

}  // namespace

void claim_directory(const FolderPath& top, const FolderPath& directory) {
  const bool below_top = std::ranges::mismatch(top, directory).in1 == top.end() && !top.empty();
  bool checking = false;
  bool sheltered = false;  // Others cannot get here, whatever the modes further down are.
  FolderPath folder;
  for (const FolderPath& part : directory) {
    folder /= part;
    create_privately(folder);
    const bool is_last = folder == directory;
    checking = checking || is_last || (below_top && folder == top);
    if (!checking) {
      continue;
    }
    const struct stat found = look_at_folder(folder);
    if (!is_last && (found.st_mode & S_ISVTX) != 0) {
      continue;
    }
    if (is_last ? found.st_uid != ::geteuid() : !is_own_or_roots(found)) {
      refuse_folder(folder, is_anothers);
    }
    if (!sheltered && (found.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
      refuse_folder(folder,
                    "can be written by other users: name a new directory inside it, or run "
                    "`chmod 700` on it");
    }
    sheltered = sheltered || is_private(found);
  }
}

void make_private(const FolderPath& directory) {
  const struct stat found = look_at_folder(directory);
  if (found.st_uid != ::geteuid()) {
    refuse_folder(directory, is_anothers);
  }
  if (!is_private(found) && ::chmod(directory.c_str(), S_IRWXU) != 0) {
    fail_at_folder(errno, "keep other users out of", directory);
  }
}

std::vector<FolderPath> private_folders_around(const FolderPath& directory) {
  std::vector<FolderPath> folders;
  FolderPath folder;
  for (const FolderPath& part : directory.parent_path()) {
    folder /= part;
    if (struct stat found{}; ::stat(folder.c_str(), &found) == 0 && is_private(found)) {
      folders.push_back(folder);
    }
  }
  return folders;
}

}  // namespace ringscribe::detail
