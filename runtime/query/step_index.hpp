#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "cache.pb.h"
#include "layout/run_tree.hpp"
#include "query/parallel_jobs.hpp"
#include "read/seek_plan.hpp"

namespace ringscribe::detail {

/// Adds the blocks of a file from where its index ends. Returns false if it must be read whole.
bool extend_index(wire::StepIndex::Segment& index, OpenSegment& file, const BytesHandler& on_bytes);

/// Finds what a reader needs of a run to give the true points of these steps, for the tags that
/// `wants` accepts if it is set. That is where they are, and whatever could abandon them. It uses
/// and extends the run's index in the cache. Null for a small run, and for one that it cannot read.
std::shared_ptr<const SeekPlan> plan_seeking(
    FileSystem& files, const FoundRun& run, StepRange steps,
    const std::function<bool(std::string_view, Kind)>& wants, const BytesHandler& on_bytes);

}  // namespace ringscribe::detail
