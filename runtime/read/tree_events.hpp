#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "read/drafts.hpp"
#include "read/restarts.hpp"
#include "read/run_events.hpp"
#include "ringscribe/reader.hpp"

namespace ringscribe::detail {

/// Changes what `ReadOptions::apply_restarts` does.
struct RestartRules {
  /// Whether points that follow each other at one step are all kept.
  bool keeps_repeats = false;
  /// If set, the notice of abandoned points is only of these tags.
  std::function<bool(std::string_view tag, Kind)> counts = {};
};

/// Reads the events of a tree, run after run. `Reader` is its public form.
class TreeEvents {
 public:
  TreeEvents(std::span<const std::filesystem::path> paths, ReadOptions options,
             RestartRules rules = {});
  /// Reads one of the runs that another has found. It cannot follow.
  TreeEvents(const FoundRun& run, ReadOptions options, RestartRules rules = {});
  TreeEvents(const TreeEvents&) = delete;
  TreeEvents& operator=(const TreeEvents&) = delete;
  ~TreeEvents() = default;

  const Event* next();

  /// A quicker way to go on after `next`, as `detail::take_plain_scalars`. The events are of the
  /// same run. It may take none.
  template <class Take>
  void take_plain_scalars(Take take) {
    if (current_ != nullptr && !restarts_) {
      current_->take_plain_scalars(take);
    }
  }

  /// Gives the notices of searching the tree that `next` has yet to give.
  void tell_of_search();

  /// What has parsed the event that `next` last gave.
  [[nodiscard]] const EventParser& parsed() const noexcept { return current_->parser(); }
  /// The run of that event.
  [[nodiscard]] const FoundRun& run() const noexcept { return runs_[next_ - 1]; }
  [[nodiscard]] const RestartRules& rules() const noexcept { return rules_; }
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
  bool next_run();
  /// Returns whether the event is a draft that a later one replaces. A follower cannot know.
  bool is_replaced(EventParser& parsed) {
    return parsed.workers.staged && !options_.follow && settle_draft(parsed);
  }
  bool settle_draft(EventParser& parsed);
  void learn_restarts();
  void tell_of_abandoned();
  void tell(const ReadNotice& notice) const;

  FileSystem files_;
  std::vector<std::filesystem::path> paths_;
  ReadOptions options_;
  RestartRules rules_;
  NoticeHandler on_notice_ = [this](const ReadNotice& notice) { tell(notice); };

  std::vector<FoundRun> all_runs_;
  std::vector<FoundRun> runs_;
  /// Directories that could not be listed, and the notices of them that `next` has yet to give.
  std::set<std::filesystem::path> unlisted_;
  std::deque<ReadNotice> untold_;

  std::size_t next_ = 0;
  bool searched_ = false;
  bool swept_ = false;
  /// The reading state of each run, by its real path, which stays when a link to it is moved. Only
  /// with `follow` is more than one kept.
  std::map<std::string, RunEvents> events_;
  RunEvents* current_ = nullptr;
  std::unique_ptr<Restarts> restarts_;
  /// Made when the run turns out to have windows or reductions.
  std::unique_ptr<Drafts> drafts_;
  std::uint64_t bytes_read_ = 0;
  std::uint64_t current_had_read_ = 0;
};

}  // namespace ringscribe::detail
