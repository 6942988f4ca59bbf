#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <system_error>
#include <utility>

#include "handles/runtime_access.hpp"
#include "os/file_system.hpp"

namespace ringscribe::test {

/// One machine's mount of a server, for which the local disk stands in. What is written gets there
/// only when a descriptor of the file is closed, or the one that wrote it is synced. Its locks keep
/// nobody out. It must be owned by a `shared_ptr`.
class SimulatedMount final : public detail::FileSystem,
                             public std::enable_shared_from_this<SimulatedMount> {
 public:
  Runtime start_runtime() { return detail::RuntimeAccess::start({}, shared_from_this()); }

  /// While it is set, an upload fails and loses its data.
  std::atomic<bool> uploads_fail{false};
  // Set these before any use.
  /// Whether a file takes nothing more once it has been uploaded.
  bool writes_once = false;
  bool renames_folders = true;
  bool renames_files = true;
  std::function<void(const Path&)> before_upload = [](const Path&) {};

  bool is_local(const Path& /*directory*/) override { return false; }
  bool writes_are_costly(const Path& /*directory*/) override { return true; }
  bool is_locked(const Path& /*directory*/) override { return false; }
  std::unique_ptr<detail::Lock> try_lock(const Path& directory) override {
    return std::make_unique<IdleLock>(info(directory).value_or(detail::FileInfo()).identity);
  }
  std::unique_ptr<detail::File> create(const Path& path) override {
    return std::make_unique<CachedFile>(
        std::make_shared<Cache>(*this, path, FileSystem::create(path), false));
  }
  std::unique_ptr<detail::File> append(const Path& path) override {
    return std::make_unique<CachedFile>(
        std::make_shared<Cache>(*this, path, FileSystem::append(path), writes_once));
  }
  void sync(const Path& /*path*/) override {}
  void symlink(const Path& /*target*/, const Path& link) override {
    fail(std::errc::operation_not_permitted, link);
  }
  void rename(const Path& from, const Path& to) override {
    if (is_directory(from) ? !renames_folders : !renames_files) {
      fail(is_directory(from) ? std::errc::too_many_files_open : std::errc::function_not_supported,
           from);
    }
    FileSystem::rename(from, to);
  }

 private:
  [[noreturn]] static void fail(std::errc error, const Path& path) {
    throw std::system_error(std::make_error_code(error), path);
  }

  class IdleLock final : public detail::Lock {
   public:
    explicit IdleLock(std::uint64_t identity) : identity_(identity) {}
    std::uint64_t identity() override { return identity_; }
    bool is_reliable() override { return false; }

   private:
    std::uint64_t identity_;
  };

  /// What the descriptors of one open file share.
  struct Cache {
    Cache(SimulatedMount& owner, Path name, std::unique_ptr<detail::File> file, bool uploaded)
        : mount(owner), path(std::move(name)), real(std::move(file)), finished(uploaded) {}

    SimulatedMount& mount;
    Path path;
    std::unique_ptr<detail::File> real;
    bool finished;
    std::mutex mutex;
    std::string unsent;
  };

  class CachedFile final : public detail::File {
   public:
    explicit CachedFile(std::shared_ptr<Cache> cache) : cache_(std::move(cache)) {}

    std::size_t write_some(std::string_view bytes) override {
      const std::scoped_lock lock(cache_->mutex);
      if (cache_->finished) {
        fail(std::errc::bad_file_descriptor, cache_->path);
      }
      cache_->unsent += bytes;
      return bytes.size();
    }
    std::size_t read_some(std::span<char> buffer) override {
      return cache_->real->read_some(buffer);
    }
    void seek(std::uint64_t offset) override { cache_->real->seek(offset); }
    detail::FileInfo info() override { return cache_->real->info(); }
    std::unique_ptr<File> duplicate() override { return std::make_unique<CachedFile>(cache_); }
    void close() override { sync(); }
    void sync() override {
      const std::scoped_lock lock(cache_->mutex);
      if (const std::string bytes = std::exchange(cache_->unsent, {}); !bytes.empty()) {
        cache_->mount.before_upload(cache_->path);
        if (cache_->mount.uploads_fail) {
          fail(std::errc::io_error, cache_->path);
        }
        cache_->real->write(bytes);
        cache_->finished = cache_->mount.writes_once;
      }
    }

   private:
    std::shared_ptr<Cache> cache_;
  };
};

}  // namespace ringscribe::test
