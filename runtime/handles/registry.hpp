#pragma once

// The process's open writers, and what becomes of them at exit and in a forked child.

#include <memory>
#include <vector>

#include "enqueue/writer_state.hpp"
#include "executor/executor.hpp"

namespace ringscribe::detail {

/// Gives the writer its key, and opens it on `executor`. The result keeps the executor alive, and
/// its last copy closes the writer.
std::shared_ptr<WriterHead> open_writer(const std::shared_ptr<WriterState>& writer,
                                        const std::shared_ptr<Executor>& executor);

Status close_writer(WriterState& writer, Executor& executor);

std::vector<std::shared_ptr<WriterState>> open_writers(const Executor& executor);

/// Starts an executor that is safe to let go of anywhere: on its own thread, or in a forked child.
std::shared_ptr<Executor> start_executor(const RuntimeOptions& options,
                                         std::shared_ptr<FileSystem> files);

std::shared_ptr<Executor> default_executor();

}  // namespace ringscribe::detail
