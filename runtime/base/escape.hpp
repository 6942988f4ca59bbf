#pragma once

// Ways to put a user's text into another language so that it stays text.

#include <string>
#include <string_view>

namespace ringscribe::detail {

/// For Markdown with HTML in it. Line breaks are kept only if `multiline`.
std::string escape_markup(std::string_view text, bool multiline = false);

/// One component of a path. Distinct texts get distinct names, but for a checksum's collisions
/// among very long ones.
std::string escape_file_name(std::string_view text);

/// TensorBoard loads any file with `tfevents` in its name. This spells it `%74fevents`.
std::string hide_from_tensorboard(std::string name);

/// A cell of a tab-separated file, which has no quoting.
std::string escape_tsv(std::string_view text);

/// A string of protobuf's text format, with its quotes.
std::string quote_pbtxt(std::string_view text);

}  // namespace ringscribe::detail
