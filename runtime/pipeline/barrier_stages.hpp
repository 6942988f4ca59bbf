#pragma once

#include <functional>
#include <memory>

#include "output/barrier.hpp"
#include "pipeline/run.hpp"

namespace ringscribe::detail {

/// Takes a run through the stages of a barrier, and then calls `done`. Call it on the run's
/// strand, after a pass. Barriers may overlap, and each keeps the run alive.
void reach(std::shared_ptr<Run> run, const Barrier& barrier, std::function<void()> done);

}  // namespace ringscribe::detail
