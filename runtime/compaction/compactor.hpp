#pragma once

#include <cstdint>
#include <exception>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compaction/compaction_context.hpp"
#include "compaction/disk_budget.hpp"
#include "compaction/other_writers.hpp"
#include "compaction/preview.hpp"
#include "os/clock.hpp"
#include "ringscribe/detail/stamp.hpp"
#include "ringscribe/options.hpp"

namespace ringscribe::detail {

/// Takes each sealed file of a run through four stages. The file is archived; it is swapped for a
/// preview; that preview is joined into an earlier one and left empty; and the empty file is
/// removed. The compactor decides from what is on the disk, so it continues any work that an
/// earlier one left. Use it from one thread at a time. A lock file keeps other processes out.
///
/// It waits for a grace period before each of the last three stages. TensorBoard's Python loader
/// loses what it has not yet read of a swapped file, and stops for good if the file that it is
/// reading is removed.
class Compactor {
 public:
  struct Options {
    /// The grace period, in seconds.
    double grace = 0;
    /// The disk budget of the whole run, in bytes. 0 means no limit.
    std::uint64_t budget = 0;
    /// The part of the budget to leave free for the live file.
    std::uint64_t live_bytes = 0;
    /// Whether other writers' files are compressed too.
    bool foreign = false;
    /// Whether `finish` leaves the plain files as they are unless the run is sure to shrink.
    bool must_shrink = false;
    // These two are as in `CompactionContext`.
    std::function<void(std::uint64_t)> checkpoint = [](std::uint64_t) {};
    NoticeHandler on_notice = ignore_notice;
    /// Called for each archive, always before the disk budget can shed it.
    std::function<void(const std::filesystem::path&)> on_archived = [](const auto&) {};
    std::function<void(const Shed&)> on_shed = [](const Shed&) {};
    /// Gives the first segment that the disk budget must leave whole, with all later ones, if any.
    std::function<std::optional<std::string>()> first_needed = [] { return std::nullopt; };
    /// The marker of the writer that compresses, if a writer does.
    std::optional<WriterMarker> writer = {};
    /// Temporary files from before then are left over. In nanoseconds since the Unix epoch.
    std::uint64_t started = read_unix_nanos(true);
  };

  Compactor(FileSystem& files, const std::filesystem::path& directory, Options options);
  Compactor(const Compactor&) = delete;
  Compactor& operator=(const Compactor&) = delete;
  ~Compactor() = default;

  /// Names files that this writer has sealed since the last call.
  void note_sealed(std::span<const std::string> names);

  // The next two methods touch only the segments whose names sort before `bound`, and none of a
  // writer that may not have finished. If one file fails, they continue with the others, and throw
  // the first failure at the end.

  /// Does about a second of the work that is due in a live run. Returns the time at which to call
  /// it again, in seconds of the steady clock. Files that `note_sealed` has not named may wait for
  /// the next join.
  double run_due_work(const std::string& bound);
  /// Does all that a finished run needs, with no waiting for viewers. Returns false if it has left
  /// the run because it `must_shrink`.
  bool finish(const std::string& bound);

  /// Whether the run is over its budget with nothing left to shed, or with a backlog of plain
  /// files.
  [[nodiscard]] bool over_budget() const noexcept { return over_budget_; }
  [[nodiscard]] const OtherWriters& other_writers() const noexcept { return others_; }

 private:
  /// What the compactor remembers about one sealed file. Times are in seconds of the steady clock.
  struct Memory {
    /// When the file reached its current stage, or was first seen sealed.
    double changed = 0;
    /// When a later event file first existed, so that viewers could move on from this one.
    double left = never;
    /// The state of the original when it was archived. Set only if this compactor archived it.
    std::optional<FileInfo> archived = {};
    /// Whether it is a stale part that cannot be completed, and so is left as it is.
    bool part = false;
    /// In the index. It is set anew whenever that changes.
    const Segment* segment = nullptr;
  };
  using Groups = std::vector<std::vector<std::string>>;

  /// Lists the directory, at a cost that grows with the run. So that is done only at the start and
  /// the end, after a failure, and before joining or shedding. Otherwise the index follows the
  /// writer's changes and the compactor's own.
  void rescan();
  void note_changes();
  void update_memory(bool first_scan);
  /// Returns, in order, the names of the sealed segments that still have a file and pass `accept`.
  std::vector<std::string> sealed(
      const std::function<bool(const std::string&, const Memory&)>& accept) const;
  void attempt(const std::function<void()>& step);
  void rethrow_failure();
  /// Whether `periods` grace periods have passed since `time`. If not, it updates `next_due_`.
  bool waited_since(double time, double periods = 1);

  [[nodiscard]] std::vector<std::string> to_archive() const;
  /// Archives files until that has saved more than their previews can take. If it never does, it
  /// removes those archives again, and returns false.
  bool archive_until_it_pays();
  /// Archives files for about `seconds`. Returns whether any are still waiting.
  bool archive(double seconds);
  void archive_one(const std::string& name);
  void swap(bool all);
  /// The previews that `joins` accepts, and that follow another one.
  std::vector<std::string> followers(const std::function<bool(const std::string&)>& joins) const;
  bool is_time_to_join();
  void join_due_previews(bool finishing);
  Groups group_previews(const std::function<bool(const std::string&)>& joins) const;
  void retire(const std::string& name, bool finishing);
  void remove_joined(const std::string& name);
  void retire_joined(bool finishing);
  void keep_to_budget(std::uint64_t limit);
  [[nodiscard]] std::uint64_t backlog_bytes() const;
  void thin_previews(const PreviewLimits& limits);

  Options options_;
  CompactionContext context_;
  OtherWriters others_;
  DiskBudget budget_;
  bool scanned_ = false;
  /// Whether the last pass came to its end, so that the index lacks only `newly_sealed_`.
  bool following_ = false;
  std::vector<std::string> newly_sealed_;
  std::string bound_;
  std::map<std::string, Memory> memory_;
  double next_due_ = never;
  std::exception_ptr failure_;
  bool over_budget_ = false;
};

}  // namespace ringscribe::detail
