#include "os/file_system.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "base/escape.hpp"
#include "os/clone.hpp"
#include "os/descriptor.hpp"
#include "os/errors.hpp"

namespace ringscribe::detail {
namespace {

namespace fs = std::filesystem;

void copy_tree(const fs::path& from, const fs::path& to, const fs::path& except, Copied& copied) {
  const bool top = copied.paths.empty();
  if (fs::is_regular_file(from)) {
    copied.bytes += clone_or_copy(from, to);
    ++copied.files;
    copied.paths.push_back(to);
  } else if (!top && fs::is_symlink(from)) {
    fs::copy_symlink(from, to);
  } else if (!fs::is_directory(from)) {
    fail_on(fs::exists(from) ? ENOTSUP : ENOENT, "copy", from);
  } else if (!fs::equivalent(from, except)) {
    fs::create_directory(to);
    copied.paths.push_back(to);
    for (const auto& entry : fs::directory_iterator(from)) {
      copy_tree(entry, to / hide_from_tensorboard(entry.path().filename()), except, copied);
    }
  }
}

}  // namespace

std::vector<fs::path> FileSystem::create_directories(const Path& directory) {
  std::vector<Path> created;
  Path partial;
  for (const Path& part : directory) {
    partial /= part;
    if (::mkdir(partial.c_str(), 0777) == 0) {
      created.push_back(partial);
      continue;
    }
    const int error = errno;
    if (std::error_code ignored; !fs::is_directory(partial, ignored)) {
      fail_on(error == EEXIST ? ENOTDIR : error, "create the directory", partial);
    }
  }
  return created;
}

std::vector<std::string> FileSystem::list(const Path& directory) {
  // Not `directory_iterator`, which takes longer to make a path of each name than to read it.
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(::opendir(directory.c_str()), ::closedir);
  if (!stream) {
    fail_on(errno, "list", directory);
  }
  std::vector<std::string> names;
  for (;;) {
    errno = 0;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream
    const dirent* const entry = ::readdir(stream.get());
    if (entry == nullptr) {
      break;
    }
    if (const std::string_view name = entry->d_name; name != "." && name != "..") {
      names.emplace_back(name);
    }
  }
  if (errno != 0) {
    fail_on(errno, "list", directory);
  }
  return names;
}

bool FileSystem::writes_are_costly(const Path& directory) {
  constexpr long fuse = 0x65735546;
  struct statfs mount{};
  return ::statfs(directory.c_str(), &mount) == 0 && mount.f_type == fuse;
}

bool FileSystem::is_local(const Path& directory) {
  constexpr std::uint32_t zfs = 0x2fc12fc1;
  constexpr std::array<std::uint32_t, 7> local{EXT4_SUPER_MAGIC,
                                               XFS_SUPER_MAGIC,
                                               BTRFS_SUPER_MAGIC,
                                               F2FS_SUPER_MAGIC,
                                               TMPFS_MAGIC,
                                               OVERLAYFS_SUPER_MAGIC,
                                               zfs};
  struct statfs mount{};
  return ::statfs(directory.c_str(), &mount) == 0 &&
         std::ranges::find(local, static_cast<std::uint32_t>(mount.f_type)) != local.end();
}

std::optional<FileInfo> FileSystem::info(const Path& path) {
  struct stat status{};
  const int absent = checked_call("examine", path, [&] {
    const int result = ::stat(path.c_str(), &status);
    return result != 0 && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP) ? 1 : result;
  });
  if (absent != 0) {
    return std::nullopt;
  }
  if (S_ISCHR(status.st_mode)) {
    ::lstat(path.c_str(),
            &status);  // A device's size and time say nothing, but a link's time does.
    status.st_size = 0;
  }
  return info_of(status);
}

std::unique_ptr<File> FileSystem::create(const Path& path) {
  return std::make_unique<Descriptor>(path, "create", O_WRONLY | O_CREAT | O_EXCL);
}

std::unique_ptr<File> FileSystem::open(const Path& path) {
  return std::make_unique<Descriptor>(path, "open", O_RDONLY);
}

std::unique_ptr<File> FileSystem::open_if_present(const Path& path) {
  try {
    return open(path);
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::no_such_file_or_directory) {
      throw;
    }
    return nullptr;
  }
}

std::unique_ptr<File> FileSystem::append(const Path& path) {
  return std::make_unique<Descriptor>(path, "open", O_WRONLY | O_CREAT | O_APPEND);
}

std::unique_ptr<File> FileSystem::edit(const Path& path) {
  return std::make_unique<Descriptor>(path, "open", O_RDWR);
}

Copied FileSystem::copy(const Path& from, const Path& to, const Path& except) {
  Copied copied;
  copy_tree(from, to, except, copied);
  return copied;
}

void FileSystem::copy_access(const Path& from, const Path& to) noexcept {
  if (struct stat status{}; ::stat(from.c_str(), &status) == 0) {
    [[maybe_unused]] const bool owned =
        ::chown(to.c_str(), status.st_uid, status.st_gid) == 0 ||
        ::chown(to.c_str(), static_cast<uid_t>(-1), status.st_gid) == 0;
    ::chmod(to.c_str(), status.st_mode & 0666U);
  }
}

void FileSystem::symlink(const Path& target, const Path& link) {
  checked_call("create the link", link, [&] { return ::symlink(target.c_str(), link.c_str()); });
}

void FileSystem::sync(const Path& path) {
  Descriptor file(path, "sync", O_RDONLY);
  try {
    file.sync();
  } catch (const std::system_error& error) {
    const bool not_offered =
        error.code() == std::errc::invalid_argument || is_unsupported(error.code());
    if (!not_offered || file.info().type == FileInfo::Type::file) {
      throw;
    }
  }
}

void FileSystem::rename(const Path& from, const Path& to) {
  checked_call("rename", from, [&] { return std::rename(from.c_str(), to.c_str()); });
}

void FileSystem::remove(const Path& path) {
  checked_call("remove", path,
               [&] { return ::unlink(path.c_str()) == 0 || errno == ENOENT ? 0 : -1; });
}

void FileSystem::discard(const Path& path) noexcept {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

std::uint64_t change_time_of(const std::filesystem::path& path) noexcept {
  struct stat status{};
  return ::stat(path.c_str(), &status) != 0
             ? 0
             : static_cast<std::uint64_t>((status.st_ctim.tv_sec * 1'000'000'000) +
                                          status.st_ctim.tv_nsec);
}

std::shared_ptr<FileSystem> local_file_system() { return std::make_shared<FileSystem>(); }

}  // namespace ringscribe::detail
