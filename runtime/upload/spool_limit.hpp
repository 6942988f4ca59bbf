#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <string>
#include <system_error>

#include "base/utf8.hpp"
#include "os/file_system.hpp"

namespace ringscribe::detail {

/// Bounds one kind of file in a spool. It counts what is added, and looks at the disk only when
/// that count reaches the limit. Thread-safe, and all its accesses are relaxed.
class SpoolLimit {
 public:
  using Measure = std::uint64_t (*)(FileSystem&, const std::filesystem::path&);

  SpoolLimit(std::uint64_t limit, Measure measure) : limit_(limit), measure_(measure) {}

  void add(std::uint64_t bytes) noexcept { bytes_.fetch_add(bytes, std::memory_order_relaxed); }

  /// Throws as a full disk would, if the limit is reached.
  void check(FileSystem& files, const std::filesystem::path& spool) {
    if (bytes_.load(std::memory_order_relaxed) < limit_) {
      return;
    }
    const std::uint64_t measured = measure_(files, spool);
    bytes_.store(measured, std::memory_order_relaxed);
    if (measured >= limit_) {
      throw std::system_error(std::make_error_code(std::errc::no_space_on_device),
                              "the spool " + quote_path(spool.native()) +
                                  " has reached its limit of " + std::to_string(limit_) +
                                  " bytes that wait to be uploaded");
    }
  }

 private:
  const std::uint64_t limit_;
  const Measure measure_;
  /// It starts at the limit, so that the first check finds what earlier writers have left.
  std::atomic<std::uint64_t> bytes_{limit_};
};

}  // namespace ringscribe::detail
