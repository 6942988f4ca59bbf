#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "read/restarts.hpp"
#include "read/run_events.hpp"
#include "ringscribe/reader.hpp"

namespace ringscribe::detail {

/// Reads the events of a tree, run after run. `Reader` is its public form.
class TreeEvents {
 public:
  TreeEvents(const std::filesystem::path& path, ReadOptions options);
  /// Reads one of the runs that another has found. It cannot follow.
  TreeEvents(const FoundRun& run, ReadOptions options);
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

  [[nodiscard]] const ReadOptions& options() const noexcept { return options_; }
  [[nodiscard]] const std::vector<FoundRun>& runs() const noexcept { return runs_; }
  [[nodiscard]] std::uint64_t bytes_read() const noexcept {
    return bytes_read_ + (current_ != nullptr ? current_->bytes_read() - current_had_read_ : 0);
  }

 private:
  /// Returns whether there are any runs, counting those that the filter rejects.
  bool search();
  bool next_run();
  void learn_restarts(const FoundRun& run);
  void tell(const ReadNotice& notice) const;

  FileSystem files_;
  std::filesystem::path path_;
  ReadOptions options_;
  NoticeHandler on_notice_ = [this](const ReadNotice& notice) { tell(notice); };

  std::vector<FoundRun> runs_;
  /// Directories that could not be listed, and the notices of them that `next` has yet to give.
  std::set<std::filesystem::path> unlisted_;
  std::deque<ReadNotice> untold_;

  std::size_t next_ = 0;
  bool swept_ = false;
  /// The reading state of each run. Only with `follow` is more than one kept.
  std::map<std::string, RunEvents> events_;
  RunEvents* current_ = nullptr;
  std::unique_ptr<Restarts> restarts_;
  std::uint64_t bytes_read_ = 0;
  std::uint64_t current_had_read_ = 0;
};

}  // namespace ringscribe::detail
