#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "query/cache.hpp"
#include "query/parallel_jobs.hpp"
#include "read/run_events.hpp"
#include "view/thinned_curves.hpp"

namespace ringscribe::detail {

/// One run's true curves, thinned and kept up to date.
///
/// It follows the stored events, at a cost that depends only on what is new. Those are the true
/// points while a writer of ours has the run, and whenever nothing in them says otherwise. If
/// something does, it reads the run again as every other reader does. One thread at a time.
class RunView {
 public:
  RunView(FileSystem& files, FoundRun run) : files_(files), run_(std::move(run)) {}

  /// Reads what is new. `run` is as the latest search has found it. Damage is only a notice,
  /// which later calls may give again.
  void refresh(const FoundRun& run, const ReportHandler& report);

  [[nodiscard]] const FoundRun& run() const noexcept { return run_; }
  [[nodiscard]] const ThinnedCurves& curves() const noexcept { return curves_; }
  /// It rises whenever they may have changed.
  [[nodiscard]] std::uint64_t version() const noexcept { return version_; }
  /// The wall time at which its first file began, or 0.
  [[nodiscard]] double began() const;
  /// Reads one tag's points of these steps.
  [[nodiscard]] ThinnedCurves slice(const std::string& tag, StepRange steps) const;

 private:
  using Files = std::vector<std::pair<std::filesystem::path, FileInfo>>;

  void start_over();
  void restore();
  void store(wire::Overview overview);
  void follow(const ReportHandler& report);
  void read_true_points(const ReportHandler& report);
  /// Whether a file that it has read has been removed, replaced or shortened.
  [[nodiscard]] bool has_lost_its_place();
  [[nodiscard]] bool is_being_written() const;
  [[nodiscard]] Files files_of_workers() const;
  [[nodiscard]] wire::Overview state_of_files() const;

  FileSystem& files_;
  FoundRun run_;
  ThinnedCurves curves_;
  std::unique_ptr<RunEvents> events_;
  /// As they were when the true points were last read.
  Files workers_;
  std::uint64_t version_ = 0;
  /// What would have to be read again without the cache's entry.
  std::uint64_t unstored_bytes_ = 0;
  /// When the true points may next be read, in steady seconds. It spares a run that always needs
  /// it.
  double next_reading_ = 0;
};

}  // namespace ringscribe::detail
