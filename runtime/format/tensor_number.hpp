#pragma once

#include <optional>
#include <string_view>

namespace ringscribe::detail {

/// The number in a serialized tensor, if it has one element of a real dtype. Sets `malformed` if
/// the bytes are no message.
std::optional<double> tensor_number(std::string_view tensor, bool& malformed);

}  // namespace ringscribe::detail
