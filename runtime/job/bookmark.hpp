#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "curve/standing.hpp"
#include "job/job_logs.hpp"

namespace ringscribe::detail {

/// How far a job's logs had been folded, and how its curves stood then. So whoever must fold a part
/// again reads only from the last bookmark before it.
struct Bookmark {
  struct Writer {
    /// 0 if it did not count.
    double life = 0;
    std::vector<std::int64_t> restarts = {};
  };

  /// Whether the curves needed nothing more.
  [[nodiscard]] bool settled() const {
    return std::ranges::none_of(curves, [](const Standing& one) { return one.open.any(); });
  }
  [[nodiscard]] Cursor cursor_of(const std::string& worker) const {
    const auto found = workers.find(worker);
    return found != workers.end() ? found->second : Cursor();
  }

  /// Where it lies in the run's own log. The one that stands for the start has no file.
  Cursor own = {};
  double time = 0;
  std::map<std::string, Cursor> workers = {};
  std::map<std::uint64_t, Writer> sessions = {};
  std::vector<Standing> curves = {};
  bool partial = false;
};

/// A bookmark at the cursors of the logs, with no curves yet.
Bookmark bookmark_at(JobLogs& logs);
/// Returns the size of the event.
std::size_t write_bookmark(EventSink& sink, const Bookmark& bookmark);
/// From the content of its field.
std::optional<Bookmark> read_bookmark(std::string_view bytes);

/// Goes through the bookmarks of a run from the newest. What that reads grows with the distance.
class BookmarksBackwards {
 public:
  /// It takes none beyond `until`, if that is given.
  BookmarksBackwards(Log& log, const Cursor* until);

  std::optional<Bookmark> next();

 private:
  void search_further();

  Log& log_;
  /// What is left to search: so many files, and of the last of them so many bytes.
  std::size_t files_;
  std::uint64_t end_ = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t stride_ = std::uint64_t{256} << 10;
  /// Serialized, with their places and times.
  std::vector<std::pair<std::string, Bookmark>> found_;
};

/// The first file of the log in `directory` that the curves of `run` may still need. If the run has
/// no bookmark, that is absent.
std::optional<std::string> first_file_needed(FileSystem& files, const std::filesystem::path& run,
                                             const std::filesystem::path& directory);

}  // namespace ringscribe::detail
