#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "job/axes.hpp"
#include "job/log.hpp"

namespace ringscribe::detail {

/// What a run tells its parts, which are the keys of `add_scalars` and the trials of `add_hparams`.
/// Thread-safe.
class Team {
 public:
  /// The directories of the run's workers.
  [[nodiscard]] std::vector<std::filesystem::path> workers() const {
    const std::scoped_lock lock(mutex_);
    return workers_;
  }
  void set_workers(std::vector<std::filesystem::path> workers) {
    const std::scoped_lock lock(mutex_);
    workers_ = std::move(workers);
  }
  /// When the run reached the step of its restart from `step`.
  [[nodiscard]] std::optional<Moment> moment_of(std::int64_t step) const {
    const std::scoped_lock lock(mutex_);
    const auto found = moments_.find(step);
    return found != moments_.end() ? found->second : std::nullopt;
  }
  void set_moment(std::int64_t step, const std::optional<Moment>& moment) {
    const std::scoped_lock lock(mutex_);
    moments_[step] = moment;
  }

 private:
  mutable std::mutex mutex_;
  std::vector<std::filesystem::path> workers_;
  std::map<std::int64_t, std::optional<Moment>> moments_;
};

/// The logs of a run and of its workers. One thread at a time.
class JobLogs {
 public:
  struct Options {
    /// At least this, unless the run's own files say that it keeps all apart.
    Place::Joining joining = Place::Joining::usual;
    /// For a part of a run, its path there. Its workers are the parts that the team's have.
    std::string part = {};
    std::shared_ptr<Team> team = {};
    /// If set, the run is this one file.
    std::string only = {};
    /// Whether it looks for no workers.
    bool alone = false;
  };
  struct Source {
    Source(FileSystem& files, const std::filesystem::path& directory, const std::string& only = {})
        : log(files, directory, only) {}

    Log log;
    /// How far it has been folded.
    Cursor cursor;
    /// The sessions that are known to have been read to their end.
    std::set<const Session*> ended;
    /// Whether the last read found anything.
    bool grew = false;
  };

  JobLogs(FileSystem& files, const std::filesystem::path& run, Options options);

  /// Finds new workers and files. Returns whether a session that was known has changed its life.
  bool look();
  /// Finds only the run's own new files.
  void look_at_run();
  /// Looks for workers alone, which needs none of the run's own files unless there are any.
  bool has_sub_runs();
  /// Whether a folder was too new to tell what it is.
  [[nodiscard]] bool is_undecided() const noexcept { return !undecided_.empty(); }

  [[nodiscard]] const std::filesystem::path& run() const noexcept { return run_; }
  FileSystem& files() noexcept { return files_; }
  Source& own() noexcept { return own_; }
  /// By their paths relative to the run.
  std::map<std::string, Source>& workers() noexcept { return workers_; }
  Sessions& sessions() noexcept { return sessions_; }
  [[nodiscard]] Place::Joining joining() const noexcept { return joining_; }
  /// Absent if no file of the session has been found.
  [[nodiscard]] std::optional<Author> author_of(std::uint64_t session) const {
    const auto found = sessions_.find(session);
    return found != sessions_.end() ? std::optional(found->second.author) : std::nullopt;
  }
  /// The sub-runs that are no workers.
  [[nodiscard]] std::set<std::string> passed_by() const;
  /// The directories of the workers that count.
  std::vector<std::filesystem::path> team();

  /// By session, the steps of the restarts that it has made before the cursors.
  std::map<std::uint64_t, std::vector<std::int64_t>> restarts;

 private:
  void consider(const std::string& name);
  void reconsider();
  void consider_inside(const std::string& folder, const std::vector<std::string>& names);
  void choose_joining();
  void choose_originals(std::span<const std::string> folders);
  [[nodiscard]] bool searches() const noexcept {
    return options_.only.empty() && options_.part.empty() && !options_.alone;
  }
  bool assign();

  FileSystem& files_;
  std::filesystem::path run_;
  Options options_;
  Place::Joining joining_;
  Source own_;
  std::map<std::string, Source> workers_;
  Sessions sessions_;
  bool searched_ = false;
  /// What is in the run and is no worker, and whether it has event files.
  std::map<std::string, bool> others_;
  /// Directories that have no first record yet.
  std::set<std::string> undecided_;
  /// Those of the workers, so that a link does not count one twice.
  std::set<std::filesystem::path> real_paths_;
  /// For each file, the worker that it is read from, so that a copy does not count it twice.
  std::map<Log::FileId, std::string> originals_;
};

/// The parts in a directory, by their paths from it.
std::map<std::string, Place> parts_in(FileSystem& files, const std::filesystem::path& directory);
/// The directory that has `part` at `directory`.
inline std::filesystem::path run_of_part(std::filesystem::path directory, const std::string& part) {
  for (const auto& folder : std::filesystem::path(part).lexically_normal()) {
    directory = folder.empty() || folder == "." ? directory : directory.parent_path();
  }
  return directory;
}
/// The mark of the directory's newest file, which is all that this reads.
std::optional<Place> latest_place_in(FileSystem& files, const std::filesystem::path& directory);

}  // namespace ringscribe::detail
