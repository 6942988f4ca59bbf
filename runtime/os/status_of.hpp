#pragma once

#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

#include "os/errors.hpp"
#include "ringscribe/status.hpp"

namespace ringscribe::detail {

/// The text of an exception, as that of a `Status`.
inline std::string_view message_of(const std::exception& error) noexcept {
  constexpr std::string_view prefix = "ringscribe: ";
  const std::string_view text = error.what();
  return text.substr(text.starts_with(prefix) ? prefix.size() : 0);
}

inline bool is_mistake(const std::exception& error) noexcept {
  return dynamic_cast<const std::logic_error*>(&error) != nullptr;
}

inline std::error_code code_for_caller(const std::exception& error) noexcept {
  return is_mistake(error) ? std::make_error_code(std::errc::invalid_argument) : code_of(error);
}

/// Runs `work`, and returns what it throws.
template <class Work>
Status status_of(Work work) {
  try {
    work();
    return {};
  } catch (const std::exception& error) {
    return {code_for_caller(error), std::string(message_of(error))};
  }
}

}  // namespace ringscribe::detail
