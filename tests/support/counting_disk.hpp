#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "handles/runtime_access.hpp"
#include "os/file_system.hpp"

namespace ringscribe::test {

/// The local file system, which counts what it is asked to do. It must be owned by a `shared_ptr`.
class CountingDisk final : public detail::FileSystem,
                           public std::enable_shared_from_this<CountingDisk> {
 public:
  Runtime start_runtime() { return detail::RuntimeAccess::start({}, shared_from_this()); }

  std::vector<std::string> list(const Path& directory) override {
    std::vector<std::string> names = FileSystem::list(directory);
    ++listings;
    names_listed += names.size();
    return names;
  }
  std::unique_ptr<detail::Lock> try_lock(const Path& directory) override {
    ++lock_calls;
    return FileSystem::try_lock(directory);
  }
  bool is_locked(const Path& directory) override {
    ++lock_calls;
    return FileSystem::is_locked(directory);
  }
  std::unique_ptr<detail::File> open(const Path& path) override {
    auto file = counted(FileSystem::open(path));
    ++opened_to_read;
    return file;
  }
  std::unique_ptr<detail::File> create(const Path& path) override {
    return counted(FileSystem::create(path));
  }
  std::unique_ptr<detail::File> edit(const Path& path) override {
    return counted(FileSystem::edit(path));
  }
  void sync(const Path& /*path*/) override {}  // Nothing here loses power.

  std::atomic<std::size_t> listings{0};
  std::atomic<std::size_t> names_listed{0};
  std::atomic<std::size_t> lock_calls{0};
  std::atomic<std::size_t> opened_to_read{0};
  /// Read and written.
  std::atomic<std::size_t> bytes{0};

 private:
  class CountedFile final : public detail::File {
   public:
    CountedFile(std::unique_ptr<File> real, std::atomic<std::size_t>& total)
        : real_(std::move(real)), total_(total) {}

    std::size_t write_some(std::string_view text) override { return add(real_->write_some(text)); }
    std::size_t read_some(std::span<char> buffer) override { return add(real_->read_some(buffer)); }
    void seek(std::uint64_t offset) override { real_->seek(offset); }
    detail::FileInfo info() override { return real_->info(); }
    void close() override { real_->close(); }

   private:
    std::size_t add(std::size_t count) {
      total_ += count;
      return count;
    }

    std::unique_ptr<File> real_;
    std::atomic<std::size_t>& total_;
  };

  std::unique_ptr<detail::File> counted(std::unique_ptr<detail::File> file) {
    return std::make_unique<CountedFile>(std::move(file), bytes);
  }
};

}  // namespace ringscribe::test
