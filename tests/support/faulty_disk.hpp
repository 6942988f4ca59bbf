#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <mutex>
#include <string>
#include <system_error>
#include <vector>

#include "os/file_system.hpp"
#include "ringscribe/runtime.hpp"

namespace ringscribe::test {

/// The local file system, with faults on demand. It must be owned by a `shared_ptr`.
class FaultyDisk final : public detail::FileSystem,
                         public std::enable_shared_from_this<FaultyDisk> {
 public:
  static constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

  Runtime start_runtime(const RuntimeOptions& options = {});

  /// Writes fail with `error` after this many more bytes. One over existing bytes takes no space,
  /// and is whole or nothing, as a real one within a page is.
  void set_space(std::size_t bytes, std::errc error = std::errc::no_space_on_device);
  void set_longest_write(std::size_t bytes);
  void set_sync_fails(bool fails);

  /// Makes writes, copies and syncs of files whose names hold `part` wait for `resume`.
  void stall(std::string part = "tfevents");
  void wait_until_stalled(int threads = 1);
  void resume();

  /// The paths synced since the last call.
  std::vector<Path> take_synced();

  /// Called before each change to the disk, on the thread that makes it. Set it before any use.
  std::function<void()> before_change = [] {};

  std::unique_ptr<detail::Lock> try_lock_file(const Path& path) override;
  std::unique_ptr<detail::File> create(const Path& path) override;
  std::unique_ptr<detail::File> append(const Path& path) override;
  std::unique_ptr<detail::File> edit(const Path& path) override;
  detail::Copied copy(const Path& from, const Path& to, const Path& except) override;
  void sync(const Path& path) override;
  void symlink(const Path& target, const Path& link) override;
  void rename(const Path& from, const Path& to) override;
  void remove(const Path& path) override;

 private:
  class FaultyFile;

  std::unique_lock<std::mutex> wait_out_stall(const Path& path);
  /// How many of `bytes` may be written now.
  std::size_t allow_write(const Path& path, std::size_t bytes, bool in_place);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t space_ = unlimited;
  std::errc error_ = std::errc::no_space_on_device;
  std::size_t longest_write_ = unlimited;
  bool sync_fails_ = false;
  std::string stalled_part_;
  int stalled_writes_ = 0;
  std::vector<Path> synced_;
};

}  // namespace ringscribe::test
