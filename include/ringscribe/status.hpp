#pragma once

#include <string>
#include <system_error>
#include <utility>

#include "ringscribe/detail/export.hpp"

namespace ringscribe {

/// The outcome of `flush`, `sync` or `close`, and what an error handler receives.
class Status {
 public:
  /// Success.
  Status() = default;
  Status(std::error_code code, std::string message) : code_(code), message_(std::move(message)) {}

  [[nodiscard]] bool ok() const noexcept { return !code_; }
  /// Comparable with `std::errc`, such as `std::errc::no_space_on_device`.
  [[nodiscard]] std::error_code code() const noexcept { return code_; }
  /// One line that names what failed and why. Empty on success.
  [[nodiscard]] const std::string& message() const noexcept { return message_; }

 private:
  std::error_code code_;
  std::string message_;
};

}  // namespace ringscribe
