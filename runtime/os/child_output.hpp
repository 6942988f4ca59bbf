#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace ringscribe::detail {

/// Runs a program of the PATH with no shell, and gives about the first `most_bytes` of what it
/// prints. Absent if it cannot be started, or takes longer than `seconds`.
std::optional<std::string> output_of(std::vector<std::string> words, std::size_t most_bytes,
                                     double seconds);

}  // namespace ringscribe::detail
