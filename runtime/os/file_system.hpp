#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ringscribe::detail {

/// An open file, closed by its destructor. Failures throw `std::system_error`, naming the file.
class File {
 public:
  virtual ~File() = default;

  /// Appends at least one byte of `bytes`, and returns how many.
  virtual std::size_t write_some(std::string_view bytes) = 0;
  /// Returns 0 at the end of the file.
  virtual std::size_t read_some(std::span<char> buffer) = 0;
  /// Reports what a network file system only finds out on closing.
  virtual void close() = 0;

  void write(std::string_view bytes) {
    while (!bytes.empty()) {
      bytes.remove_prefix(write_some(bytes));
    }
  }
};

/// Released by its destructor, and by the death of the process.
class DirectoryLock {
 public:
  virtual ~DirectoryLock() = default;
};

struct Copied {
  /// Files and folders.
  std::vector<std::filesystem::path> paths;
  std::uint64_t files = 0;
  std::uint64_t bytes = 0;
};

/// The seam between the runtime and the disk, where tests inject faults. Thread-safe. Failures
/// throw `std::system_error`, naming the path.
class FileSystem {
 public:
  virtual ~FileSystem() = default;

  /// Returns the directories that it had to create, outermost first.
  virtual std::vector<std::filesystem::path> create_directories(
      const std::filesystem::path& directory) = 0;
  virtual std::vector<std::string> list(const std::filesystem::path& directory) = 0;
  /// Null if someone, in any process, has the lock. On a file system with no locks it is granted.
  virtual std::unique_ptr<DirectoryLock> try_lock(const std::filesystem::path& directory) = 0;
  /// Fails with `std::errc::file_exists` rather than touch an existing file.
  virtual std::unique_ptr<File> create(const std::filesystem::path& path) = 0;
  /// Opens a file for reading.
  virtual std::unique_ptr<File> open(const std::filesystem::path& path) = 0;
  /// Opens a file for appending, and creates it if need be.
  virtual std::unique_ptr<File> append(const std::filesystem::path& path) = 0;
  /// Copies a file or a folder to a new path, without the folder `except`. Links to files are
  /// followed, and other links are copied as links. Names inside it go through
  /// `hide_from_tensorboard`.
  virtual Copied copy(const std::filesystem::path& from, const std::filesystem::path& to,
                      const std::filesystem::path& except) = 0;
  virtual void symlink(const std::filesystem::path& target, const std::filesystem::path& link) = 0;
  /// Makes a file's data, or a directory's entries, survive a power loss.
  virtual void sync(const std::filesystem::path& path) = 0;
  virtual void rename(const std::filesystem::path& from, const std::filesystem::path& to) = 0;
  /// Removes a file or a tree as far as it can. For cleaning up, so it reports nothing.
  virtual void discard(const std::filesystem::path& path) noexcept = 0;
};

std::shared_ptr<FileSystem> local_file_system();

}  // namespace ringscribe::detail
