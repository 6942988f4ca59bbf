#pragma once

// Functions that escape a user's text, so that another format does not interpret it as syntax.

#include <string>
#include <string_view>

namespace ringscribe::detail {

/// Escapes text for Markdown that may contain HTML. Line breaks are kept only if `multiline`.
std::string escape_markup(std::string_view text, bool multiline = false);

/// Escapes text for use as one component of a path. Different texts get different names, unless
/// they are very long and their checksums collide.
std::string escape_file_name(std::string_view text);

/// TensorBoard loads any file with `tfevents` in its name. This spells it `%74fevents`.
std::string hide_from_tensorboard(std::string name);

/// Makes text safe as a cell of a tab-separated file, a format that has no quoting.
std::string escape_tsv(std::string_view text);

/// Returns text as a string literal of protobuf's text format, including the quotes.
std::string quote_pbtxt(std::string_view text);

}  // namespace ringscribe::detail
