#pragma once

#include <functional>
#include <memory>

#include "compaction/recent_runs.hpp"
#include "curve/worker_labels.hpp"
#include "os/file_system.hpp"
#include "report/console.hpp"
#include "threads/job_queue.hpp"

namespace ringscribe::detail {

class UploadThreads;

/// What the executor lends to its runs. Each kind of slow work has threads of its own, so that none
/// can hold up another.
struct Services {
  FileSystem& files;
  Offload encoders;
  Offload copiers;
  Offload syncers;
  Offload line_writer;
  Offload archiver;
  Offload combiner;
  Offload handlers;
  std::shared_ptr<UploadThreads> uploaders;
  Console& console;
  /// Only the archiver's thread uses it.
  RecentRuns& recent_runs;
  const WorkerLabels& labels;
  /// Calls a function after one more pass.
  std::function<void(std::function<void()>)> after_pass;
};

}  // namespace ringscribe::detail
