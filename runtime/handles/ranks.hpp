#pragma once

#include <optional>

#include "ringscribe/ranks.hpp"

namespace ringscribe::detail {

/// Says what only the host language knows: the rank that its framework has, which comes before the
/// launcher's, and the id of the process whose `multiprocessing` started this one, or 0.
void set_process_facts(const std::optional<Rank>& rank, int parent) noexcept;
/// As `launcher_rank`, for a caller that has not asked about ranks, and so must not fail for them.
std::optional<Rank> rank_if_sound();
/// Whether `multiprocessing` started this process.
bool started_as_worker() noexcept;
/// The process that forked this one, or that one. It is 0 if there is none.
int parent_process() noexcept;

}  // namespace ringscribe::detail
