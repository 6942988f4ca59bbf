#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>

#include "ringscribe/reader.hpp"

namespace ringscribe::detail {

/// What a job has done since its last report.
struct JobReport {
  std::optional<ReadNotice> notice = {};
  std::uint64_t bytes_read = 0;
};

/// A few milliseconds of reading.
inline constexpr std::uint64_t bytes_between_reports = std::uint64_t{4} << 20;

/// Is told how many more bytes have been read.
using BytesHandler = std::function<void(std::uint64_t)>;

/// Tells a handler, which may be empty, of a growing total at about that interval.
class BytesReporter {
 public:
  explicit BytesReporter(const BytesHandler& handler) noexcept : handler_(handler) {}

  void reach(std::uint64_t total) {
    if (total >= told_ + bytes_between_reports && handler_) [[unlikely]] {
      handler_(total - std::exchange(told_, total));
    }
  }

 private:
  const BytesHandler& handler_;
  std::uint64_t told_ = 0;
};

using ReportHandler = std::function<void(const JobReport&)>;

/// The result must not outlive `report`.
inline BytesHandler bytes_to(const ReportHandler& report) {
  return [&report](std::uint64_t bytes) { report({.bytes_read = bytes}); };
}
/// Likewise.
inline std::function<void(const ReadNotice&)> notices_to(const ReportHandler& report) {
  return [&report](const ReadNotice& notice) { report({notice}); };
}

/// Reads one part of a tree, such as a run. It must report at about that interval, because it can
/// be stopped only by an exception from `report`.
using ReadingJob = std::function<void(std::size_t index, const ReportHandler& report)>;

/// One for each core that this thread may use, up to a few.
std::size_t reading_threads() noexcept;

/// Does the jobs from 0 up to `count` on several threads. The calling thread gets their reports and
/// the first exception, in the same order as if it did one job after another, which it does if more
/// threads would not help or cannot be had. The reports that wait take bounded memory. No thread is
/// left when it returns or throws.
void run_jobs(std::size_t count, const ReadingJob& job, const ReportHandler& on_report,
              std::size_t threads = reading_threads());

}  // namespace ringscribe::detail
