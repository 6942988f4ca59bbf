#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ringscribe::detail {

/// An empty file of this name lies in a run from when its writer opens it until that closes it. A
/// lock on it counts as one on the directory.
inline constexpr std::string_view open_marker = ".ringscribe-open";

struct FileInfo {
  enum class Type : std::uint8_t { file, directory, other };

  Type type = Type::other;
  std::uint64_t size = 0;
  /// In seconds since the Unix epoch.
  double modified = 0;
  /// The inode, which tells a file from one that has replaced it.
  std::uint64_t identity = 0;
  /// 0 for an open file that has been removed. A local directory with 2 has no directory in it.
  std::uint64_t links = 1;

  bool operator==(const FileInfo&) const = default;
};

/// An open file, closed by its destructor. Failures throw `std::system_error`, naming the file.
class File {
 public:
  virtual ~File() = default;

  /// Writes at least one byte of `bytes`, and returns how many.
  virtual std::size_t write_some(std::string_view bytes) = 0;
  /// Returns 0 at the end of the file.
  virtual std::size_t read_some(std::span<char> buffer) = 0;
  virtual void seek(std::uint64_t offset) = 0;
  virtual FileInfo info() = 0;
  /// Reports what a network file system only finds out on closing.
  virtual void close() = 0;
  /// Another descriptor for the same open file, which another thread may use. Closing it makes a
  /// mount send what was written to its server. Null if the file has no descriptor.
  virtual std::unique_ptr<File> duplicate() { return nullptr; }
  /// Makes its data survive a power loss. Some mounts do that only on the descriptor that wrote it.
  virtual void sync() {}
  /// Whether the process had so many descriptors when it got this one that it should not keep it.
  [[nodiscard]] virtual bool is_scarce() const { return false; }

  void write(std::string_view bytes) {
    while (!bytes.empty()) {
      bytes.remove_prefix(write_some(bytes));
    }
  }
};

/// Released by its destructor, and by the death of the process. A forked child does not have it.
class Lock {
 public:
  virtual ~Lock() = default;
  /// The `FileInfo::identity` of what is locked.
  virtual std::uint64_t identity() = 0;
  /// Whether it is on a local disk, and really keeps others out.
  virtual bool is_reliable() = 0;
  /// If descriptors are scarce, goes on without one. For the lock of a run, once that has its
  /// `open_marker`.
  virtual void spare_descriptor() {}
};

struct Copied {
  /// Files and folders.
  std::vector<std::filesystem::path> paths;
  std::uint64_t files = 0;
  std::uint64_t bytes = 0;
};

/// The local disk, and the seam where tests inject faults. Thread-safe. Failures throw
/// `std::system_error`, naming the path.
class FileSystem {
 public:
  using Path = std::filesystem::path;

  virtual ~FileSystem() = default;

  /// Returns the directories that it had to create, outermost first.
  virtual std::vector<Path> create_directories(const Path& directory);
  virtual std::vector<std::string> list(const Path& directory);
  /// Follows links. Absent if there is nothing at the path.
  virtual std::optional<FileInfo> info(const Path& path);
  /// Whether a write there may be an upload, as on the FUSE mount of a bucket.
  virtual bool writes_are_costly(const Path& directory);
  /// Whether it is on a kind of file system that is known to have no server behind it.
  virtual bool is_local(const Path& directory);

  // On a file system with no locks, every lock is granted.

  /// Null if someone, in any process, has the directory's lock.
  virtual std::unique_ptr<Lock> try_lock(const Path& directory);
  virtual bool is_locked(const Path& directory);
  /// The same for a file that exists only while the lock is held, or its holder was killed.
  virtual std::unique_ptr<Lock> try_lock_file(const Path& path);
  /// Whether the file is refused a lease, as it is while a process of this machine has it open for
  /// writing. NFS refuses that for other files too.
  virtual bool is_being_written(const Path& path);

  /// Fails with `std::errc::file_exists` rather than touch an existing file.
  virtual std::unique_ptr<File> create(const Path& path);
  /// Opens a file for reading.
  virtual std::unique_ptr<File> open(const Path& path);
  /// Opens a file for appending, and creates it if need be.
  virtual std::unique_ptr<File> append(const Path& path);
  /// Opens an existing file for writing at any offset.
  virtual std::unique_ptr<File> edit(const Path& path);
  /// Copies a file or a folder to a new path, without the folder `except`. Links to files are
  /// followed, and other links are copied as links. Names inside it go through
  /// `hide_from_tensorboard`.
  virtual Copied copy(const Path& from, const Path& to, const Path& except);
  /// Gives a file another's owner and mode, as far as this process and the file system can.
  virtual void copy_access(const Path& from, const Path& to) noexcept;
  virtual void symlink(const Path& target, const Path& link);

  /// Makes a file's data, or a directory's entries, survive a power loss. It is no failure if the
  /// file system has no way to do that for a directory.
  virtual void sync(const Path& path);
  virtual void rename(const Path& from, const Path& to);
  /// Removes a file, if it is there.
  virtual void remove(const Path& path);
  /// Removes a file or a tree as far as it can. For cleaning up, so it reports nothing.
  virtual void discard(const Path& path) noexcept;

  /// As `open`, but null if there is no such file.
  std::unique_ptr<File> open_if_present(const Path& path);
};

std::shared_ptr<FileSystem> local_file_system();

/// When anything about a file last changed, in nanoseconds, or 0. Unlike `FileInfo::modified`, no
/// program can set it back.
std::uint64_t change_time_of(const std::filesystem::path& path) noexcept;

}  // namespace ringscribe::detail
