#pragma once

// The settings that warnings recommend, as lines that work in the caller's language.

#include <string>
#include <string_view>

#include "order/merger.hpp"
#include "ringscribe/options.hpp"
#include "ringscribe/stats.hpp"

namespace ringscribe::detail {

/// Called by the Python package when it is imported.
void give_advice_in_python() noexcept;

/// A sentence on what would have kept a step open for longer.
std::string advice_on_closing(ClosedBy cause, const WriterOptions& options);
/// A sentence on how to combine the values of a tag's step.
std::string advice_on_reducing(std::string_view tag, Kind kind);
/// A sentence on how the processes of a job should share a run.
std::string advice_on_sharing_a_run(bool has_rank);

/// For a `VectorEpisodes` whose rewards do not fit its mode.
std::string advice_on_autoreset();

}  // namespace ringscribe::detail
