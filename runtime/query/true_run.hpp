#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "job/disk_shelf.hpp"
#include "job/refold.hpp"
#include "query/parallel_jobs.hpp"
#include "query/standing_points.hpp"
#include "read/run_events.hpp"

namespace ringscribe::detail {

/// Finds the workers of each run at most once, for all of its parts. Thread-safe.
class Teams {
 public:
  std::shared_ptr<Team> of(FileSystem& files, const std::filesystem::path& run);

 private:
  std::mutex mutex_;
  std::map<std::filesystem::path, std::shared_ptr<Team>> known_;
};

/// The logs of a run that a reader has found, with its workers not yet looked at.
JobLogs logs_of(FileSystem& files, const FoundRun& run);

/// Turns the stored events of one run into its true points. It leaves out what has been abandoned
/// or written again, and folds what nobody has folded yet. The run's files do not change.
class TrueRun final : EventSink {
 public:
  struct Request {
    /// Gives each value in place of their point, unless the run's job does.
    bool raw = false;
    StepRange steps = {};
    /// The second pass must follow the same.
    std::shared_ptr<const SeekPlan> plan = {};
    NoticeHandler on_notice = ignore_notice;
    BytesHandler on_bytes = {};
  };
  /// Makes the first pass.
  TrueRun(FileSystem& files, const FoundRun& run, const Request& request);

  /// How far the first pass has read.
  RunEvents::AllProgress& progress() noexcept { return progress_; }
  /// Whether the stored events are the true points as they are.
  [[nodiscard]] bool changes_nothing() const noexcept { return changes_nothing_; }
  /// For each stored event. Returns false if nothing is left of its values.
  bool apply(EventParser& parsed) { return apply(parsed, false); }
  /// After those, parses the next event that it has folded, if there is one.
  bool next_folded(EventParser& parser);
  [[nodiscard]] const StandingPoints& points() const noexcept { return points_; }

 private:
  char* append(std::size_t size, std::uint64_t calls) override;
  void end_chunk();
  void fold(JobLogs& logs, const NoticeHandler& on_notice);
  void gather_raw(JobLogs& logs);
  bool apply(EventParser& parsed, bool folded);

  struct Chunk {
    std::string bytes;
    std::optional<Shelf::Spot> spot;
    bool raw;
  };

  StandingPoints points_;
  RunEvents::AllProgress progress_;
  DiskShelf shelf_{usual_shelf_bytes};
  bool changes_nothing_ = false;
  bool is_open_ = false;
  /// Whether its raw values are given with its job's.
  bool counted_above_;
  /// By tag, the step above which its values take the place of its points.
  TagMap<std::optional<std::int64_t>> raw_above_;
  /// The events that it has folded, each after its size.
  std::deque<Chunk> chunks_;
  std::string chunk_;
  std::size_t offset_ = 0;
  bool chunk_is_raw_ = false;
  EventParser learner_;
};

}  // namespace ringscribe::detail
