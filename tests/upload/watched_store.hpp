#pragma once

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "ringscribe/upload.hpp"

namespace ringscribe::test {

/// A mirror that fails or hangs on demand. It fails the test if an upload would upset a viewer: an
/// event file must only grow, and only while it is the last of its folder.
class WatchedStore final : public Store {
 public:
  explicit WatchedStore(const std::filesystem::path& directory) : mirror_(mirror_to(directory)) {}

  [[nodiscard]] std::string location() const override { return mirror_->location(); }

  std::vector<std::string> list(const std::string& folder) override {
    answer();
    return mirror_->list(folder);
  }

  std::string get(const std::string& name) override {
    answer();
    return mirror_->get(name);
  }

  void put(const std::string& name, const std::filesystem::path& file, std::uint64_t size,
           std::uint64_t unchanged) override {
    answer();
    if (name.find("tfevents") != std::string::npos) {
      const std::scoped_lock lock(mutex_);
      auto& sizes = folders_[std::filesystem::path(name).parent_path()];
      EXPECT_GE(size, std::exchange(sizes[name], size)) << name;
      EXPECT_EQ(sizes.rbegin()->first, name);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds_per_put));
    while (holds_artifacts && name.starts_with("artifacts/")) {
      holding = true;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    mirror_->put(name, file, size, unchanged);
    ++puts;
    bytes += size;
    if (loses_answers) {
      throw std::system_error(std::make_error_code(std::errc::connection_reset));
    }
  }

  std::atomic<bool> down{false};
  std::atomic<bool> hangs{false};
  /// A put then works, but is said to have failed.
  std::atomic<bool> loses_answers{false};
  /// The put of an artifact then lasts, and sets `holding`.
  std::atomic<bool> holds_artifacts{false};
  std::atomic<bool> holding{false};
  std::atomic<int> milliseconds_per_put{0};
  std::atomic<std::uint64_t> bytes{0};
  std::atomic<int> puts{0};

 private:
  void answer() const {
    while (hangs) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    if (down) {
      throw std::system_error(std::make_error_code(std::errc::connection_refused));
    }
  }

  std::shared_ptr<Store> mirror_;
  std::mutex mutex_;
  std::map<std::string, std::map<std::string, std::uint64_t>> folders_;
};

}  // namespace ringscribe::test
