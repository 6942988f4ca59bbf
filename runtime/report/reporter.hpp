#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "enqueue/writer_state.hpp"
#include "os/clock.hpp"
#include "ringscribe/status.hpp"
#include "threads/job_queue.hpp"

namespace ringscribe::detail {

/// Runs a user's handler, which must not take its thread down.
void call_handler(const std::string& subject, const std::function<void()>& handler);

/// Takes one writer's errors and warnings to its handlers, and keeps an error for the next flush.
/// Handlers have a thread of their own, so a slow one, or one that exits, holds up no draining.
class Reporter {
 public:
  Reporter(WriterState& writer, Offload handlers)
      : options_(writer.options),
        reported_(writer.reported_errors),
        deliveries_(std::move(handlers)) {}

  void error(const std::exception& cause, std::uint64_t lost_calls);
  /// For an error that has lost nothing, and that no flush is to return. The default handler never
  /// holds back one that is `urgent`.
  void tell(const Status& status, bool urgent = false);
  void warn(std::string_view message);
  /// Has any other handler called. `message` is what it is told of, in case it throws.
  void deliver(std::string message, std::function<void()> handler);
  /// Calls `then` once the handlers have had all that was reported so far.
  void after_handlers(std::function<void()> then) { deliveries_.after_all(std::move(then)); }

  struct Report {
    Status status = {};
    /// The errors so far. Whoever receives the report makes this the writer's `reported_errors`.
    std::uint64_t errors = 0;
  };
  /// The outcome of a barrier that began when `reported` errors had been returned. So each of
  /// several barriers that overlap hears of an error, and a later one does not.
  Report report_since(std::uint64_t reported);
  [[nodiscard]] bool has_unreported() const noexcept {
    return errors_ > reported_.load(std::memory_order_relaxed);
  }
  /// At the close, prints a last line if the default handler has held any back.
  void print_what_is_left(std::uint64_t lost_calls);

 private:
  void print(const Status& status);

  const WriterOptions& options_;
  const std::atomic<std::uint64_t>& reported_;
  JobQueue deliveries_;
  std::size_t undelivered_ = 0;
  std::uint64_t errors_ = 0;
  /// The first error after each of the latest reports, by how many came before it.
  std::map<std::uint64_t, Status> firsts_;
  bool just_reported_ = true;
  double last_printed_ = -never;
  std::uint64_t unprinted_ = 0;
  std::string last_unprinted_;
};

}  // namespace ringscribe::detail
