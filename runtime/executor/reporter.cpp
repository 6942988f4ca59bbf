#include "executor/reporter.hpp"

#include <new>
#include <system_error>
#include <utility>

#include "encode/utf8.hpp"
#include "os/clock.hpp"
#include "os/process.hpp"

namespace ringscribe::detail {
namespace {

constexpr double seconds_between_lines = 10;

std::error_code code_of(const std::exception& cause) noexcept {
  if (const auto* system = dynamic_cast<const std::system_error*>(&cause)) {
    return system->code();
  }
  const bool memory = dynamic_cast<const std::bad_alloc*>(&cause) != nullptr;
  return std::make_error_code(memory ? std::errc::not_enough_memory : std::errc::io_error);
}

/// Runs a user's handler, which must not take the executor down.
template <class Handler>
void call_handler(std::string_view message, const Handler& handler) {
  try {
    handler();
  } catch (...) {
    print_diagnostic("a handler threw on: " + std::string(message));
  }
}

}  // namespace

void Reporter::error(const std::exception& cause, std::uint64_t lost_calls) {
  std::string message = printable(cause.what());
  if (lost_calls != 0) {
    message +=
        " (" + std::to_string(lost_calls) + (lost_calls == 1 ? " call" : " calls") + " lost)";
  }
  const Status status(code_of(cause), std::move(message));
  if (errors_++ == reported_.get()) {
    status_ = status;
  }
  if (options_.on_error) {
    call_handler(status.message(), [&] { options_.on_error(status); });
  } else {
    print(status);
  }
}

Status Reporter::report_since(std::uint64_t reported) {
  reported_.add(errors_ - reported_.get());
  return errors_ > reported ? status_ : Status();
}

void Reporter::warn(std::string_view message) const {
  if (options_.on_warning) {
    call_handler(message, [&] { options_.on_warning(message); });
  } else {
    print_diagnostic(message);
  }
}

void Reporter::print(const Status& status) {
  const double now = steady_seconds();
  if (now - last_printed_ < seconds_between_lines) {
    ++unprinted_;
    return;
  }
  last_printed_ = now;
  const std::uint64_t unprinted = std::exchange(unprinted_, 0);
  print_diagnostic(unprinted == 0 ? status.message()
                                  : status.message() + "; " + std::to_string(unprinted) +
                                        " errors since the last line were not shown");
}

}  // namespace ringscribe::detail
