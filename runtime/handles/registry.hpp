#pragma once

// The process's open writers.

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "enqueue/writer_state.hpp"
#include "executor/executor.hpp"
#include "handles/placement.hpp"

namespace ringscribe::detail {

struct OpenWriter {
  std::shared_ptr<WriterState> state;
  std::shared_ptr<Executor> executor;
};

/// Gives the writer its key and its directory, and opens it on `executor`. The result keeps the
/// executor alive, and its last copy closes the writer. Null if the process is exiting.
std::shared_ptr<WriterHead> open_writer(const std::shared_ptr<WriterState>& writer,
                                        const Placement& placement,
                                        const std::shared_ptr<Executor>& executor);

/// Frees the state, the key and the executor of a writer that has been released.
void forget_writer(std::uint64_t key);
/// From now on, `open_writer` opens nothing.
void refuse_new_writers();

/// The writers that this process has opened and not forgotten, closed ones included.
std::vector<OpenWriter> own_writers();
/// Also for a writer that was inherited from a parent process.
std::shared_ptr<Executor> executor_of(const WriterState& writer);

/// Has `visit` called for each writer in every forked child, before the child runs.
void visit_writers_after_fork(void (*visit)(WriterState&));

}  // namespace ringscribe::detail
