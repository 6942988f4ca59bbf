#include "support/faulty_disk.hpp"

#include <algorithm>
#include <utility>

#include "handles/runtime_access.hpp"

namespace ringscribe::test {

class FaultyDisk::FaultyFile final : public detail::File {
 public:
  FaultyFile(FaultyDisk& disk, Path path, std::unique_ptr<File> real, std::uint64_t old_size = 0)
      : disk_(disk), path_(std::move(path)), real_(std::move(real)), old_size_(old_size) {}

  std::size_t write_some(std::string_view bytes) override {
    const bool in_place = offset_ + bytes.size() <= old_size_;
    const std::size_t count = disk_.allow_write(path_, bytes.size(), in_place);
    real_->write(bytes.substr(0, count));
    offset_ += count;
    return count;
  }
  std::size_t read_some(std::span<char> buffer) override { return real_->read_some(buffer); }
  void seek(std::uint64_t offset) override { real_->seek(offset_ = offset); }
  detail::FileInfo info() override { return real_->info(); }
  void close() override { real_->close(); }
  std::unique_ptr<File> duplicate() override {
    return std::make_unique<FaultyFile>(disk_, path_, real_->duplicate());
  }
  void sync() override { disk_.sync(path_); }

 private:
  FaultyDisk& disk_;
  Path path_;
  std::unique_ptr<File> real_;
  std::uint64_t old_size_;
  std::uint64_t offset_ = 0;
};

Runtime FaultyDisk::start_runtime(const RuntimeOptions& options) {
  return detail::RuntimeAccess::start(options, shared_from_this());
}

void FaultyDisk::set_space(std::size_t bytes, std::errc error) {
  const std::scoped_lock lock(mutex_);
  space_ = bytes;
  error_ = error;
}

void FaultyDisk::set_longest_write(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  longest_write_ = bytes;
}

void FaultyDisk::set_sync_fails(bool fails) {
  const std::scoped_lock lock(mutex_);
  sync_fails_ = fails;
}

void FaultyDisk::stall(std::string part) {
  const std::scoped_lock lock(mutex_);
  stalled_part_ = std::move(part);
  changed_.notify_all();
}

void FaultyDisk::wait_until_stalled(int threads) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return stalled_writes_ >= threads; });
}

void FaultyDisk::resume() { stall(""); }

std::vector<FaultyDisk::Path> FaultyDisk::take_synced() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(synced_, {});
}

std::unique_lock<std::mutex> FaultyDisk::wait_out_stall(const Path& path) {
  std::unique_lock lock(mutex_);
  ++stalled_writes_;
  changed_.notify_all();
  changed_.wait(lock, [&] {
    return stalled_part_.empty() ||
           path.filename().native().find(stalled_part_) == std::string::npos;
  });
  --stalled_writes_;
  return lock;
}

std::size_t FaultyDisk::allow_write(const Path& path, std::size_t bytes, bool in_place) {
  before_change();
  const auto lock = wait_out_stall(path);
  if (space_ == 0) {
    throw std::system_error(std::make_error_code(error_), path);
  }
  if (!in_place) {
    bytes = std::min({bytes, space_, longest_write_});
    space_ -= bytes;
  }
  return bytes;
}

std::unique_ptr<detail::Lock> FaultyDisk::try_lock_file(const Path& path) {
  before_change();
  return FileSystem::try_lock_file(path);
}

std::unique_ptr<detail::File> FaultyDisk::create(const Path& path) {
  before_change();
  return std::make_unique<FaultyFile>(*this, path, FileSystem::create(path));
}

std::unique_ptr<detail::File> FaultyDisk::append(const Path& path) {
  return std::make_unique<FaultyFile>(*this, path, FileSystem::append(path));
}

std::unique_ptr<detail::File> FaultyDisk::edit(const Path& path) {
  auto real = FileSystem::edit(path);
  const std::uint64_t size = real->info().size;
  return std::make_unique<FaultyFile>(*this, path, std::move(real), size);
}

detail::Copied FaultyDisk::copy(const Path& from, const Path& to, const Path& except) {
  wait_out_stall(from).unlock();
  return FileSystem::copy(from, to, except);
}

void FaultyDisk::sync(const Path& path) {
  // Nothing here loses power, so only what a real sync would refuse matters.
  if (const auto found = info(path); !found || found->type == detail::FileInfo::Type::other) {
    FileSystem::sync(path);
  }
  const auto lock = wait_out_stall(path);
  if (sync_fails_) {
    throw std::system_error(std::make_error_code(std::errc::io_error), path);
  }
  synced_.push_back(path);
}

void FaultyDisk::symlink(const Path& target, const Path& link) {
  before_change();
  FileSystem::symlink(target, link);
}

void FaultyDisk::rename(const Path& from, const Path& to) {
  before_change();
  FileSystem::rename(from, to);
}

void FaultyDisk::remove(const Path& path) {
  before_change();
  FileSystem::remove(path);
}

}  // namespace ringscribe::test
