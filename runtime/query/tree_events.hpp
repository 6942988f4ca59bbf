#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "query/parallel_jobs.hpp"
#include "read/run_events.hpp"
#include "ringscribe/reader.hpp"

namespace ringscribe::detail {

class StoredValues;
class TrueRun;

/// What the library's own readers add to `ReadOptions`.
struct ReadRules {
  /// If set, the caller wants only these tags. The notice of abandoned points is then only of them,
  /// and under a range of steps, the others may be incomplete.
  std::function<bool(std::string_view tag, Kind)> counts = {};
  /// Whether a run is first read as it is stored, in the hope that this is right. The caller must
  /// then call `start_again` if `doubts`, or if a tag's step does not rise.
  bool hopeful = false;
  /// Hears of the passes that come before a run's first event.
  BytesHandler on_preparing = {};
};

/// As `find_runs`, with the jobs that have no files of their own, for a reader of true points. A
/// path may be missing.
std::vector<FoundRun> search_runs(FileSystem& files, std::span<const std::filesystem::path> paths,
                                  const NoticeHandler& on_notice);

/// Reads the events of a tree, run after run. `Reader` is its public form.
class TreeEvents {
 public:
  TreeEvents(std::span<const std::filesystem::path> paths, ReadOptions options,
             ReadRules rules = {});
  /// Reads one of the runs that another has found. It cannot follow.
  TreeEvents(const FoundRun& run, ReadOptions options, ReadRules rules = {});
  TreeEvents(const TreeEvents&) = delete;
  TreeEvents& operator=(const TreeEvents&) = delete;
  ~TreeEvents();

  const Event* next();
  /// A quicker way to go on after `next`, as `detail::take_plain_scalars`. The events are of the
  /// same run. It may take none.
  template <class Take>
  void take_plain_scalars(Take take) {
    if (current_ != nullptr && as_stored_) {
      current_->take_plain_scalars([&take, steps = options_.steps](const PlainScalars& scalars) {
        if (steps.holds(scalars.step)) {
          take(scalars);
        }
      });
    }
  }
  /// Whether it is reading a run in hope, and whether it has met a reason against that.
  [[nodiscard]] bool hopes() const noexcept { return rules_.hopeful; }
  [[nodiscard]] bool doubts() const noexcept { return doubts_; }
  /// Whether a run that it has finished has abandoned points of any tag.
  [[nodiscard]] bool has_abandoned() const noexcept { return has_abandoned_; }
  [[nodiscard]] std::size_t path_count() const noexcept { return paths_.size(); }
  /// Reads its one run again with no such hope. It gives no notice twice.
  void start_again();

  /// Gives the notices of searching the tree that `next` has yet to give.
  void tell_of_search();

  /// What has parsed the event that `next` last gave.
  [[nodiscard]] const EventParser& parsed() const noexcept { return current_->parser(); }
  /// The run of that event.
  [[nodiscard]] const FoundRun& run() const noexcept { return runs_[next_ - 1]; }
  [[nodiscard]] const ReadRules& rules() const noexcept { return rules_; }
  [[nodiscard]] const ReadOptions& options() const noexcept { return options_; }
  [[nodiscard]] const std::vector<FoundRun>& runs() const noexcept { return runs_; }
  /// With those that the filter rejects.
  [[nodiscard]] const std::vector<FoundRun>& all_runs() const noexcept { return all_runs_; }
  [[nodiscard]] std::uint64_t bytes_read() const noexcept {
    return bytes_read_ + (current_ != nullptr ? current_->bytes_read() - current_had_read_ : 0);
  }

 private:
  /// Returns whether there are any runs, counting those that the filter rejects.
  bool search();
  void mark_workers_of_jobs();
  bool next_in_run();
  /// Whether the event is of the steps that are wanted, or has no step.
  [[nodiscard]] bool is_in_range() const;
  bool next_run();
  void tell_of_abandoned();
  void tell(const ReadNotice& notice);

  FileSystem files_;
  std::vector<std::filesystem::path> paths_;
  ReadOptions options_;
  ReadRules rules_;
  NoticeHandler on_notice_ = [this](const ReadNotice& notice) { tell(notice); };
  std::vector<FoundRun> all_runs_;
  std::vector<FoundRun> runs_;
  /// Directories that could not be listed, and the notices that `next` has yet to give.
  std::set<std::filesystem::path> unlisted_;
  std::deque<ReadNotice> untold_;
  /// The messages of those that were given in hope.
  std::set<std::string> told_;
  std::size_t next_ = 0;
  bool searched_ = false;
  bool swept_ = false;
  /// The reading state of each run, by its real path, which stays when a link to it is moved. Only
  /// with `follow` is more than one kept.
  std::map<std::string, RunEvents> events_;
  std::map<std::string, std::unique_ptr<StoredValues>> stored_values_;
  RunEvents* current_ = nullptr;
  /// At most one of these is set.
  std::unique_ptr<TrueRun> true_run_;
  StoredValues* values_ = nullptr;
  bool as_stored_ = true;
  bool stored_ended_ = false;
  bool doubts_ = false;
  bool has_abandoned_ = false;
  std::uint64_t bytes_read_ = 0;
  std::uint64_t current_had_read_ = 0;
};

}  // namespace ringscribe::detail
