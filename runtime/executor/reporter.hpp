#pragma once

#include <cstdint>
#include <exception>
#include <limits>
#include <string>
#include <string_view>
#include <utility>

#include "ringscribe/options.hpp"
#include "ringscribe/status.hpp"

namespace ringscribe::detail {

/// Takes one writer's errors and warnings to its handlers, and keeps an error for the next flush.
class Reporter {
 public:
  /// `options` must outlive the reporter.
  explicit Reporter(const WriterOptions& options) : options_(options) {}

  void error(const std::exception& cause, std::uint64_t lost_calls);
  void warn(std::string_view message) const;

  /// The first error since this was last called.
  Status take_status() noexcept { return std::exchange(status_, {}); }

 private:
  void print(const Status& status);

  const WriterOptions& options_;
  Status status_;
  double last_printed_ = -std::numeric_limits<double>::infinity();
  std::uint64_t unprinted_ = 0;
};

}  // namespace ringscribe::detail
