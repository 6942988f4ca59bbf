#pragma once

#include <cstdint>
#include <exception>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compaction/compaction_context.hpp"
#include "compaction/disk_budget.hpp"
#include "compaction/preview.hpp"
#include "os/clock.hpp"
#include "ringscribe/options.hpp"

namespace ringscribe::detail {

/// Takes a run's sealed files through their life: archived, swapped for a preview, joined into an
/// earlier preview and left empty, and at last removed. It goes by what is on the disk, so it takes
/// up whatever an earlier one left. One thread at a time; other processes are locked out.
///
/// A grace period lies between the last three steps. TensorBoard's Python loader loses what it has
/// not read of a swapped file, and freezes for good if the file that it is on is removed.
class Compactor {
 public:
  struct Options {
    /// In seconds.
    double grace = 0;
    /// For the whole run. 0 is none.
    std::uint64_t budget = 0;
    /// The part of it to leave free for a live file.
    std::uint64_t live_bytes = 0;
    /// Whether other writers' files are compressed too.
    bool foreign = false;
    // These two are as in `CompactionContext`.
    std::function<void(std::uint64_t)> checkpoint = [](std::uint64_t) {};
    NoticeHandler on_notice = ignore_notice;
    /// Each archive is announced before it can be shed.
    std::function<void(const std::filesystem::path&)> on_archived = [](const auto&) {};
    std::function<void(const Shed&)> on_shed = [](const Shed&) {};
  };

  Compactor(FileSystem& files, const std::filesystem::path& directory, Options options);
  Compactor(const Compactor&) = delete;
  Compactor& operator=(const Compactor&) = delete;
  ~Compactor() = default;

  // Both touch only the segments whose names sort before `bound`. They go on past a file that
  // fails, and throw the first failure at the end.

  /// Does about a second of what is due in a live run. Returns when to call again, in steady
  /// seconds.
  double run_due_work(const std::string& bound);
  /// Does all that a finished run needs, with no waiting for viewers.
  void finish(const std::string& bound);

  /// Whether the run is over its budget with nothing left to shed, or with a backlog of plain
  /// files.
  [[nodiscard]] bool over_budget() const noexcept { return over_budget_; }

 private:
  /// Times are steady seconds.
  struct Memory {
    /// When it took its last step, or was first seen sealed.
    double changed = 0;
    /// Since when there has been a later event file for viewers to go on to.
    double left = never;
    /// The original as it was archived, if this compactor has seen to that.
    std::optional<FileInfo> archived = {};
  };
  using Groups = std::vector<std::vector<std::string>>;

  void rescan();
  /// The names of the sealed segments with a file of their own that `accept` accepts, in order.
  std::vector<std::string> sealed(
      const std::function<bool(const std::string&, const Segment&)>& accept) const;
  void attempt(const std::function<void()>& step);
  void rethrow_failure();
  /// Whether the grace period has passed since `time`. If not, it notes when it will have.
  bool waited_since(double time, double periods = 1);

  /// Returns whether there is more.
  bool archive(double seconds);
  void swap(bool all);
  void join_due_previews(bool finishing);
  Groups group_previews(const std::function<bool(const std::string&)>& joins) const;
  void retire(const std::string& name, bool finishing);
  void retire_joined(bool finishing);
  void keep_to_budget(std::uint64_t limit);
  [[nodiscard]] std::uint64_t backlog_bytes() const;
  void thin_previews(const PreviewLimits& limits);

  Options options_;
  CompactionContext context_;
  DiskBudget budget_;
  /// In nanoseconds since the Unix epoch.
  std::uint64_t started_;
  bool scanned_ = false;
  std::string bound_;
  std::map<std::string, Memory> memory_;
  double next_due_ = never;
  std::exception_ptr failure_;
  bool over_budget_ = false;
};

}  // namespace ringscribe::detail
