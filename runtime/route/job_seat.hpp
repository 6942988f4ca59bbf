#pragma once

#include <functional>
#include <memory>

#include "route/curve_keeper.hpp"

namespace ringscribe::detail {

/// A worker's duties to the run above its sub-run. A rank shows the job's curves whenever no other
/// writer has the run, and the last worker out finishes them. After construction, only its
/// writer's strand uses it.
class JobSeat {
 public:
  /// Throws if the writer has claimed the run, and no file can be made there.
  JobSeat(WriterState& writer, Reporter& reporter, Services& services);

  void start();
  /// Calls `then` when it has given up the run, if it has it.
  void close(std::function<void()> then);
  /// After that and the sealing of its own files, finishes the job's curves if all have ended.
  /// `has_workers` says whether it has workers of its own.
  void finish(bool has_workers, std::function<void()> then);
  void compress(std::function<void()> then);

 private:
  void on_time();
  void start_seat();
  void take_seat(const std::shared_ptr<RunDirectory>& directory);

  WriterState& writer_;
  Reporter& reporter_;
  Services& services_;
  JobQueue jobs_;
  Timer timer_;
  /// Both are null until it has had the run.
  std::unique_ptr<RunFiles> files_;
  std::unique_ptr<CurveKeeper> keeper_;
  bool may_take_seat_;
  bool closing_ = false;
  bool finished_ = false;
};

/// Whether a writer in this place, which is in `directory`, takes the run above when that is free.
bool may_take_seat(FileSystem& files, const Place& place, const WriterOptions& options,
                   const std::filesystem::path& run);

}  // namespace ringscribe::detail
