#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "os/clock.hpp"
#include "ringscribe/upload.hpp"

namespace ringscribe::detail {

/// Lets a waiting thread tell a slow upload from one that is stuck. In steady seconds. Relaxed.
struct UploadProgress {
  /// Until when the upload counts as advancing.
  [[nodiscard]] double advancing_until(double patience) const noexcept {
    return std::max(last_put.load(std::memory_order_relaxed) + patience,
                    expected_by.load(std::memory_order_relaxed));
  }

  std::atomic<double> last_put{-never};
  /// When the store last answered any request of a round, and when it last answered a probe.
  std::atomic<double> last_answer{-never};
  std::atomic<double> last_probe{-never};
  /// When the uploads that are under way would end on a very slow link.
  std::atomic<double> expected_by{-never};
};

/// The folder of a store that one spool goes to. Paths are relative to it.
class Destination {
 public:
  using Path = std::filesystem::path;

  /// `root` stands for the top of the store. Throws `std::invalid_argument` if `directory` is not
  /// in it, or the store itself is.
  Destination(std::shared_ptr<Store> store, const Path& root, const Path& directory,
              UploadProgress& progress);

  /// For messages.
  [[nodiscard]] std::string location() const;
  [[nodiscard]] std::string service() const { return store_->service(); }
  std::set<std::string> list(const Path& folder);
  /// The folder that holds this one, or nothing at the top of the store.
  std::vector<std::string> list_above();
  std::string get(const Path& object);
  /// Two threads may be in it at once.
  void put(const Path& object, const Path& file, std::uint64_t size, std::uint64_t unchanged = 0);
  /// Makes a small request, to tell a long upload from a store that hangs. Any thread may call it.
  void probe() const;

 private:
  [[nodiscard]] std::string name_of(const Path& path) const;

  std::shared_ptr<Store> store_;
  Path folder_;
  UploadProgress& progress_;
  /// How many are under way. Relaxed.
  std::atomic<int> puts_{0};
};

}  // namespace ringscribe::detail
