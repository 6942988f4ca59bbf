#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "layout/run_index.hpp"
#include "layout/run_tree.hpp"
#include "read/file_chain.hpp"
#include "read/seek_plan.hpp"
#include "read/segment_events.hpp"

namespace ringscribe::detail {

/// Reads the events of one run, segment after segment. It holds a file descriptor only while it is
/// reading a segment. One pass over all the segments is called a sweep.
class RunEvents {
 public:
  /// How far a segment has been read.
  struct Progress {
    std::uint64_t offset = 0;
    double wall_time = 0;
    /// The number of events read so far that would remain if the segment's media were shed.
    std::uint64_t lasting_events = 0;
    /// The state of the file when it was last read to its end.
    std::optional<FileInfo> seen = {};
    /// Whether its archive was there at the last sweep. A new one may hold more than the file did.
    bool archived = false;
    bool done = false;
    /// The time of its file's first event, and whether a file of another has taken that name since.
    std::optional<double> began = {};
    bool replaced = false;
    /// Whether it is `done` only because reading it has failed.
    bool failed = false;
  };
  using AllProgress = std::map<std::string, Progress>;

  /// With `follow`, each sweep after the first gives what is new. Without, a `plan` may leave out
  /// parts of its files.
  RunEvents(FileSystem& files, const FoundRun& run, bool follow,
            std::shared_ptr<const SeekPlan> plan = {})
      : name_(run.name),
        index_(files, run.directory, run.only),
        follow_(follow),
        plan_(std::move(plan)) {
    // A follower may see files while they are being copied.
    if (!follow && run.only.empty()) {
      chain_.emplace();
    }
  }
  RunEvents(const RunEvents&) = delete;
  RunEvents& operator=(const RunEvents&) = delete;
  ~RunEvents() = default;

  /// Parses the next event into `parser()`. False ends a sweep. If `on_notice` throws, calling this
  /// again goes on after the damage.
  bool next(const NoticeHandler& on_notice);
  /// As `detail::take_plain_scalars`. It may take none.
  template <class Take>
  void take_plain_scalars(Take take) {
    if (!open_ || given_events_ != 0 || given_until_) {
      return;
    }
    double latest = progress_at_->wall_time;
    const auto note = [&](const PlainScalars& scalars) {
      latest = std::max(latest, scalars.wall_time);
      take(scalars);
    };
    progress_at_->lasting_events += detail::take_plain_scalars(*open_, note, stretch_end_);
    progress_at_->wall_time = latest;
  }
  /// By segment. Between sweeps, a follower may be given that of another reader, to go on from.
  AllProgress& progress() noexcept { return progress_; }
  /// With `follow`, gives up the descriptor in the middle of a sweep, unless that would mean
  /// decompressing a file again.
  void pause();

  [[nodiscard]] const RunIndex& index() const noexcept { return index_; }
  /// The segment of the last event, and where the next begins in it.
  [[nodiscard]] const std::string& segment() const noexcept { return at_; }
  [[nodiscard]] std::uint64_t offset() const noexcept {
    return open_ ? open_->scanner.offset() : 0;
  }
  EventParser& parser() noexcept { return parser_; }
  [[nodiscard]] std::uint64_t bytes_read() const noexcept;

 private:
  bool next_in(OpenSegment& file, const NoticeHandler& on_notice);
  /// Moves on to the next stretch of the plan.
  void seek(RecordScanner& scanner);
  bool open_next(const NoticeHandler& on_notice);
  void begin_segment(const NoticeHandler& on_notice);
  /// Returns it.
  std::optional<OpenSegment> end_segment();
  /// Notes the event that was just parsed, and returns whether it is a new one.
  bool is_new();

  std::string name_;
  RunIndex index_;
  bool follow_;
  std::shared_ptr<const SeekPlan> plan_;
  /// What is left of the open segment's plan, and where the stretch ends that is being read.
  std::span<const SeekPlan::Stretch> stretches_;
  std::span<const ByteSource::Entrance> entrances_;
  std::uint64_t stretch_end_ = SeekPlan::file_end;
  std::optional<FileChain> chain_;
  EventParser parser_;
  AllProgress progress_;
  bool sweeping_ = false;
  bool paused_ = false;
  /// The segment that the sweep has reached.
  std::string at_;
  std::optional<OpenSegment> open_;
  Progress* progress_at_ = nullptr;
  // A segment can lose records between two sweeps, so these say which events were already returned:
  // the first `given_events_` of an archive whose media were shed, or those up to the time
  // `given_until_` in a preview.
  std::uint64_t given_events_ = 0;
  std::optional<double> given_until_;
  std::uint64_t opened_at_ = 0;
  std::uint64_t bytes_read_ = 0;
};

}  // namespace ringscribe::detail
