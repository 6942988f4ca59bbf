#pragma once

#include <filesystem>
#include <span>

#include "query/name_filter.hpp"
#include "ringscribe/reader.hpp"

namespace ringscribe::detail {

/// Has each pattern that is the very name of a run or a tag, as `acc[1]` may be, select only that.
/// It looks through the runs only for a pattern that could well be a name.
void prefer_exact_names(std::span<const std::filesystem::path> paths, StepRange steps,
                        NameFilter& runs, NameFilter& tags);

}  // namespace ringscribe::detail
