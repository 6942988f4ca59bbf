#pragma once

// The standard streams, for the program.

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace ringscribe::detail {

enum class Stream : std::uint8_t { output = 1, errors = 2 };

bool is_terminal(Stream stream) noexcept;

struct ScreenSize {
  std::size_t columns = 80;
  std::size_t rows = 24;

  bool operator==(const ScreenSize&) const = default;
};
/// That of the output's terminal, or the default if it has none.
ScreenSize screen_size() noexcept;
/// The columns that a terminal gives to printable UTF-8, whatever the program's locale.
std::size_t columns_of(std::string_view text) noexcept;

/// Returns an `errno` value, or 0.
int write_to(Stream stream, std::string_view bytes) noexcept;
/// Waits for that long, and returns whether the reader of the output has gone meanwhile.
bool output_closes_within(int milliseconds) noexcept;
/// Makes a write to a closed pipe an error, in place of a signal.
void ignore_closed_pipes() noexcept;

}  // namespace ringscribe::detail
