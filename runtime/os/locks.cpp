// The methods of `FileSystem` that keep processes out of each other's way.

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <memory>
#include <mutex>
#include <set>
#include <system_error>
#include <utility>

#include "os/descriptor.hpp"
#include "os/file_system.hpp"
#include "os/process.hpp"
#include "os/waiting.hpp"

namespace ringscribe::detail {
namespace {

/// A forked child shares its parent's locks. It closes them, or a worker that outlived a killed
/// trainer would keep the run from its successor.
struct HeldLocks {
  std::mutex mutex;
  std::set<Descriptor*> descriptors;
};

/// Made when the library is loaded, so that a fork never finds it half made.
[[gnu::constructor]] HeldLocks& held_locks() {
  static HeldLocks* const held = [] {
    on_fork([] { held_locks().mutex.lock(); }, [] { held_locks().mutex.unlock(); },
            [] {
              for (Descriptor* const descriptor : held_locks().descriptors) {
                descriptor->abandon();
              }
              held_locks().mutex.unlock();
            });
    return new HeldLocks;
  }();
  return *held;
}

class FileLock final : public Lock {
 public:
  // The descriptor is opened and closed under the mutex, so that no fork comes in between and
  // leaves the child with a copy that it does not know of.
  FileLock(FileSystem& files, const std::filesystem::path& path, int flags)
      : files_(files), path_(path) {
    const std::scoped_lock lock(held_.mutex);
    file_ = std::make_unique<Descriptor>(path, "lock", flags);
    held_.descriptors.insert(file_.get());
  }

  ~FileLock() override {
    if (file_->number() >= 0 && !to_remove.empty()) {
      ::unlink(to_remove.c_str());
    }
    // Closing would not do for a child that was forked a moment ago, and has yet to run.
    ::flock(file_->number(), LOCK_UN);
    if (mapping_ != MAP_FAILED && mapped_by_ == process_id()) {
      ::munmap(mapping_, 1);
    }
    const std::scoped_lock lock(held_.mutex);
    held_.descriptors.erase(file_.get());
    file_.reset();
  }

  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;

  bool take(int mode) {
    return ::flock(file_->number(), mode | LOCK_NB) == 0 || errno != EWOULDBLOCK;
  }
  std::uint64_t identity() override {
    if (file_->number() >= 0 || mapping_ == MAP_FAILED) {
      return file_->info().identity;
    }
    // The lock has gone with a marker that was removed.
    const auto marker = files_.info(path_ / open_marker);
    return marker && marker->identity == marker_identity_ ? identity_ : 0;
  }
  bool is_reliable() override { return files_.is_local(path_) && files_.is_locked(path_); }

  /// A lock lasts as long as anything refers to its open file, and a mapping does. A directory
  /// cannot be mapped, so the lock moves to its marker.
  void spare_descriptor() override {
    if (!file_->is_scarce() || mapping_ != MAP_FAILED) {
      return;
    }
    try {
      identity_ = identity();
      map_marker();
      if (marker_is_locked(files_, path_)) {
        ::flock(file_->number(), LOCK_UN);
        const std::scoped_lock lock(held_.mutex);
        file_->abandon();
      }
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): it keeps its descriptor
    }
  }

  /// Whoever moves a lock takes the new one first, so ask this after asking for the directory's.
  static bool marker_is_locked(FileSystem& files, const std::filesystem::path& directory) {
    const auto marker = directory / open_marker;
    try {
      return files.info(marker) && !FileLock(files, marker, O_RDONLY | O_NONBLOCK).take(LOCK_SH);
    } catch (const std::system_error& error) {
      if (error.code() == std::errc::too_many_files_open) {
        throw;
      }
      return false;
    }
  }

  std::filesystem::path to_remove;

 private:
  void map_marker() {
    const std::scoped_lock lock(held_.mutex);  // No fork may copy the descriptor or the mapping.
    Descriptor marker(path_ / open_marker, "lock", O_RDWR | O_NOFOLLOW);
    marker_identity_ = marker.info().identity;
    if (::flock(marker.number(), LOCK_EX | LOCK_NB) == 0) {
      mapping_ = ::mmap(nullptr, 1, PROT_NONE, MAP_SHARED, marker.number(), 0);
      mapped_by_ = process_id();
    }
    if (mapping_ != MAP_FAILED) {
      ::madvise(mapping_, 1, MADV_DONTFORK);
    }
  }

  FileSystem& files_;
  std::filesystem::path path_;
  HeldLocks& held_ = held_locks();
  std::unique_ptr<Descriptor> file_;
  void* mapping_ = MAP_FAILED;
  int mapped_by_ = 0;
  std::uint64_t identity_ = 0;
  std::uint64_t marker_identity_ = 0;
};

}  // namespace

std::unique_ptr<Lock> FileSystem::try_lock(const Path& directory) {
  auto lock = std::make_unique<FileLock>(*this, directory, O_RDONLY | O_DIRECTORY);
  // A shared lock is only someone in `is_locked`, and is worth waiting for.
  for (int tries = 0; !lock->take(LOCK_EX); ++tries) {
    if (tries == 1000 || is_locked(directory)) {
      return nullptr;
    }
    sleep_a_millisecond();
  }
  return FileLock::marker_is_locked(*this, directory) ? nullptr : std::move(lock);
}

bool FileSystem::is_locked(const Path& directory) {
  return !FileLock(*this, directory, O_RDONLY | O_DIRECTORY).take(LOCK_SH) ||
         FileLock::marker_is_locked(*this, directory);
}

std::unique_ptr<Lock> FileSystem::try_lock_file(const Path& path) {
  for (;;) {
    auto lock = std::make_unique<FileLock>(*this, path, O_RDWR | O_CREAT | O_NOFOLLOW);
    if (!lock->take(LOCK_EX)) {
      return nullptr;
    }
    // Its last holder may have removed it since it was opened.
    if (const auto named = info(path); named && named->identity == lock->identity()) {
      lock->to_remove = path;
      return lock;
    }
  }
}

bool FileSystem::is_being_written(const Path& path) {
  // The kernel refuses a read lease on such a file. Should a writer come while the lease lasts,
  // the signal that announces it is one that is ignored by default.
  const Descriptor file(path, "open", O_RDONLY);
  ::fcntl(file.number(), F_SETSIG, SIGURG);
  return ::fcntl(file.number(), F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
}

}  // namespace ringscribe::detail
