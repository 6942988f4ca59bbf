#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>

#include "enqueue/writer_state.hpp"
#include "os/clock.hpp"
#include "ringscribe/status.hpp"

namespace ringscribe::detail {

/// Takes one writer's errors and warnings to its handlers, and keeps an error for the next flush.
class Reporter {
 public:
  explicit Reporter(WriterState& writer)
      : options_(writer.options), reported_(writer.reported_errors) {}

  void error(const std::exception& cause, std::uint64_t lost_calls);
  void warn(std::string_view message) const;

  /// The outcome of a barrier that began when `reported` errors had been returned. So each of
  /// several barriers that overlap hears of an error, and a later one does not.
  Status report_since(std::uint64_t reported);

 private:
  void print(const Status& status);

  const WriterOptions& options_;
  Counter& reported_;
  std::uint64_t errors_ = 0;
  /// The first of the latest errors that no report has come between.
  Status status_;
  double last_printed_ = -never;
  std::uint64_t unprinted_ = 0;
};

}  // namespace ringscribe::detail
