#pragma once

// How a writer's handles reach its run, which lives on a strand. Thread-safe.

#include <memory>

#include "enqueue/writer_state.hpp"
#include "output/barrier.hpp"
#include "ringscribe/status.hpp"

namespace ringscribe::detail {

/// Creates the writer's first file on the calling thread, or throws. A part gives its `whole`.
void open_run(const std::shared_ptr<WriterState>& writer, const WriterState* whole);

/// Waits for a barrier. Not for a writer that a forked child has inherited. On a runtime's thread
/// it returns an error in place of waiting, and starts only a close: a handler that flushed a
/// failing writer would be called without end.
Status await_barrier(WriterState& writer, const Barrier& barrier);

}  // namespace ringscribe::detail
