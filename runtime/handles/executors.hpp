#pragma once

// The process's executors: how they start and end, and which one is the default.

#include <functional>
#include <memory>
#include <vector>

#include "executor/executor.hpp"

namespace ringscribe::detail {

/// Starts an executor that is safe to let go of anywhere: on its own thread, or in a forked child.
std::shared_ptr<Executor> start_executor(const RuntimeOptions& options,
                                         std::shared_ptr<FileSystem> files);

std::shared_ptr<Executor> default_executor();
/// Those that this process has started, and that are still in use.
std::vector<std::shared_ptr<Executor>> own_executors();

/// Does work that waits for an executor. A handler can let go of a last handle, and its thread must
/// not wait for itself, so there the work gets a detached thread. `detach` asks for that anywhere.
void off_runtime_threads(std::function<void()> work, bool detach = false);

}  // namespace ringscribe::detail
