#include "report/reporter.hpp"

#include <utility>

#include "base/utf8.hpp"
#include "os/clock.hpp"
#include "os/errors.hpp"
#include "os/process.hpp"

namespace ringscribe::detail {
namespace {

constexpr double seconds_between_lines = 10;

/// Bounds what waits for a handler that is stuck. The counters and the next flush miss nothing.
constexpr std::size_t most_undelivered = 10'000;

std::string count_of_calls(std::uint64_t count) {
  return std::to_string(count) + (count == 1 ? " call" : " calls");
}

}  // namespace

void call_handler(const std::string& subject, const std::function<void()>& handler) {
  try {
    handler();
  } catch (...) {
    print_diagnostic("a handler threw on: " + subject);
  }
}

void Reporter::error(const std::exception& cause, std::uint64_t lost_calls) {
  std::string message = printable(cause.what());
  if (lost_calls != 0) {
    message += " (" + count_of_calls(lost_calls) + " lost)";
  }
  const Status status(code_of(cause), std::move(message));
  if (std::exchange(just_reported_, false)) {
    if (firsts_.size() == 16) {
      firsts_.erase(firsts_.begin());
    }
    firsts_.emplace(errors_, status);
  }
  ++errors_;
  tell(status);
}

void Reporter::tell(const Status& status, bool urgent) {
  if (options_.on_error) {
    deliver(status.message(), [this, status] { options_.on_error(status); });
  } else if (urgent) {
    deliver(status.message(), [status] { print_diagnostic(status.message()); });
  } else {
    print(status);
  }
}

Reporter::Report Reporter::report_since(std::uint64_t reported) {
  just_reported_ = true;
  const auto first = firsts_.lower_bound(reported);
  return {first != firsts_.end() ? first->second : Status(), errors_};
}

void Reporter::print_what_is_left(std::uint64_t lost_calls) {
  if (std::exchange(unprinted_, 0) != 0) {
    const std::string line = last_unprinted_ + (lost_calls == 0 ? "; no call was lost"
                                                                : "; in all, the run has lost " +
                                                                      count_of_calls(lost_calls));
    deliver(line, [line] { print_diagnostic(line); });
  }
}

void Reporter::warn(std::string_view message) {
  const std::string text(message);
  deliver(text, [this, text] {
    options_.on_warning ? options_.on_warning(text) : print_diagnostic(text);
  });
}

void Reporter::deliver(std::string message, std::function<void()> handler) {
  if (undelivered_ == most_undelivered) {
    return;
  }
  deliveries_.submit([message = std::move(message),
                      handler = std::move(handler)] { call_handler(message, handler); },
                     [this](const std::exception*) { --undelivered_; });
  ++undelivered_;
}

void Reporter::print(const Status& status) {
  const double now = steady_seconds();
  if (now - last_printed_ < seconds_between_lines) {
    ++unprinted_;
    last_unprinted_ = status.message();
    return;
  }
  last_printed_ = now;
  const std::uint64_t unprinted = std::exchange(unprinted_, 0);
  const std::string line =
      status.message() + (unprinted == 0 ? ""
                                         : "; " + std::to_string(unprinted) +
                                               " errors since the last line were not shown");
  deliver(line, [line] { print_diagnostic(line); });
}

}  // namespace ringscribe::detail
