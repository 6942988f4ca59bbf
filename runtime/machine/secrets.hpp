#pragma once

// Masks what must not be published. In doubt it masks too much.

#include <span>
#include <string>
#include <string_view>

namespace ringscribe::detail {

/// Masks the credentials and queries of URLs, well-known forms of key, and all that follows the
/// name of a secret and its `=`, `:` or space.
std::string without_secrets(std::string_view text);

/// As a shell would take it. The arguments after a flag that names a secret are masked too.
std::string command_without_secrets(std::span<const std::string> arguments);

}  // namespace ringscribe::detail
