#pragma once

#include <exception>
#include <new>
#include <system_error>

namespace ringscribe::detail {

/// The code for a `Status` that stands for an exception.
inline std::error_code code_of(const std::exception& cause) noexcept {
  if (const auto* system = dynamic_cast<const std::system_error*>(&cause)) {
    return system->code();
  }
  const bool memory = dynamic_cast<const std::bad_alloc*>(&cause) != nullptr;
  return std::make_error_code(memory ? std::errc::not_enough_memory : std::errc::io_error);
}

/// Whether a file system says by this that it does not offer an operation at all.
inline bool is_unsupported(const std::error_code& code) noexcept {
  return code == std::errc::not_supported || code == std::errc::function_not_supported;
}

/// Calls `visit` with the `std::exception` that `thrown` holds.
template <class Visit>
void with_exception(const std::exception_ptr& thrown, Visit visit) {
  try {
    std::rethrow_exception(thrown);
  } catch (const std::exception& error) {
    visit(error);
  }
}

}  // namespace ringscribe::detail
