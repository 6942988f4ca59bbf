#pragma once

// The ways in which a writer ends: by `close`, with its last handle, and when the process exits.

#include "enqueue/writer_state.hpp"
#include "os/clock.hpp"
#include "ringscribe/status.hpp"

namespace ringscribe::detail {

/// `deadline` is in steady seconds.
Status close_writer(WriterState& writer, double deadline = never);
/// Closes the writer, and then frees it.
void on_last_handle(WriterState& writer);

/// While `is_ending` says so, a writer's last handle leaves the close to the exit, which knows the
/// process's status.
void leave_closing_to_exit(bool (*is_ending)());

/// For a process that is about to end without running its destructors.
void close_all_writers();
/// Returns the first error.
Status flush_all_writers();

}  // namespace ringscribe::detail
