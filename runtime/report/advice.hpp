#pragma once

// The settings that warnings recommend, as lines that work in the caller's language.

#include <string>
#include <string_view>

#include "ringscribe/stats.hpp"

namespace ringscribe::detail {

/// Called by the Python package when it is imported.
void give_advice_in_python() noexcept;

// Each of these is a sentence.
/// How to say what the values of a scalar's step are to show.
std::string advice_on_reducing(std::string_view tag);
/// How workers can share a tag of a kind that is not folded.
std::string advice_on_sharing_media(std::string_view tag, Kind kind);
/// How unrelated writers can share a run.
std::string advice_on_sharing_a_run();

}  // namespace ringscribe::detail
