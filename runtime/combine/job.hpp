#pragma once

// What is known of a job's workers and tags. `Survey` fills it in, and `Feed` works from it.

#include <cstddef>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "combine/combined_curve.hpp"
#include "combine/history.hpp"
#include "combine/source.hpp"
#include "combine/sub_runs.hpp"
#include "os/clock.hpp"
#include "read/tag_map.hpp"

namespace ringscribe::detail {

struct CombineOptions {
  std::filesystem::path run;
  /// In seconds.
  double merge_wait = 0;
  std::size_t merge_bytes = std::size_t{8} << 20;
  bool exact_scalars = false;
  /// That of the writer that combines. Empty if the job is over.
  std::filesystem::path owner_directory = {};
  /// Whether a point is written again because a value came too late for it.
  bool mends_late = false;
  /// The step from which the run is taken to have no points.
  std::optional<std::int64_t> discard_from = {};
};

/// What a piece of work has given.
struct Combined {
  struct Late {
    std::string tag;
    std::string worker;
    ClosedBy cause = ClosedBy::wait;
  };

  CombinedEvents events;
  /// Tags that are newly known to be recorded by other processes.
  std::vector<std::string> shared_tags;
  std::uint64_t late_values = 0;
  /// The first of each tag.
  std::vector<Late> late;
  std::vector<std::string> warnings;
  /// Whether there is more to do at once.
  bool more = false;
  /// Whether another process has written something.
  bool heard = false;
  /// The workers that are alive, and the ranks that have yet to appear.
  std::size_t awaited = 0;
  /// How long a step waits for its values, in seconds.
  double wait = 0;
};

struct JobWorker;
struct JobTag;

/// One worker's values of one tag.
struct Stream {
  JobWorker* worker = nullptr;
  JobTag* tag = nullptr;
  TagHistory history = {};
  /// The values that the survey has seen, and the feed has not.
  std::uint64_t unfed = 0;

  // Of the values that have been fed.
  std::optional<std::int64_t> highest_key = {};
  std::int64_t highest_fed = lowest_step;
  /// The key below which the worker expects no more, and the session that said so.
  std::int64_t passed = lowest_step;
  std::size_t session = 0;
};

struct JobTag {
  JobTag(CombinedEvents& out, bool mends_late) : outlet(out, mends_late) {}

  Declaration series;
  /// What each session has declared, by the worker's id and the session's index.
  std::map<std::pair<std::uint32_t, std::size_t>, Declaration> declared;
  /// The attempt whose options `series` has, and the earlier ones that had others.
  std::optional<std::size_t> options_of;
  std::set<std::size_t> with_other_options;
  /// Whether any process but the run's own writer has it. If not, it is not combined.
  bool shared = false;
  std::vector<Stream*> streams;
  /// For each attempt, the lowest step of the tag in all later ones. The last has no entry.
  std::vector<std::int64_t> replaced_from;
  Outlet outlet;
  /// Made for the first value that is fed.
  std::unique_ptr<CombinedCurve> curve;

  /// The highest step that was fed from an attempt that is over.
  std::optional<std::int64_t> highest_old;
  /// Whether a value of the latest attempt has been fed, and when its first wait ends.
  bool begun = false;
  std::optional<double> gathered;
  /// Sessions of the run's own writer: the last that showed the tag, and one that only contributed.
  std::optional<std::size_t> shown_in;
  std::optional<std::size_t> unshown_in;
  /// Whether a value of the run's own writer was passed by while the tag was not shared.
  bool left_out_own = false;
  /// Whether what has been fed has turned out to be wrong, so that nothing more may be written.
  bool spoiled = false;
  bool told_of_late = false;
};

struct JobWorker {
  JobWorker(FileSystem& files, const std::filesystem::path& run, const std::string& name,
            std::uint32_t number)
      : source(files, name.empty() ? run : run / name, name), id(number) {}

  [[nodiscard]] const Session& session() const { return source.sessions[source.session()]; }

  Source source;
  /// From 1.
  std::uint32_t id;
  TagMap<Stream> streams;
  std::vector<Restart> restarts;
  Rewinds own_restarts;
  std::vector<Attempts::Cut> cuts;
  /// The step of a restart of rank 0 that this rank has recorded past without making it.
  std::optional<std::int64_t> missed_restart;
  /// The number of values that the survey saw, and that the feed has seen.
  std::uint64_t surveyed = 0;
  std::uint64_t position = 0;
  std::size_t restarts_read = 0;
  std::int64_t highest_fed = lowest_step;

  /// When it was last known to be alive, and when its lock was last tried, in steady seconds.
  double seen_alive = -never;
  double lock_tried = -never;
  /// How many sessions it had when its lock was found to be free.
  std::size_t dead_sessions = 0;
  /// Whether it has written since the survey.
  bool has_grown = false;
  /// The wall time of the last value that the feed has read.
  double time_reached = -never;
  /// Whether the present look has yet to reach the end of its files.
  bool in_look = false;
};

/// What one computation of the curves hands to the next.
struct Lessons {
  /// The tags whose points in the run were made with other options.
  std::set<std::string> with_wrong_options;
  /// Tags that only a parent has, and whose points it died holding. They are combined all the same.
  std::set<std::string, std::less<>> orphans;
};

struct Job {
  Job(FileSystem& disk, const CombineOptions& given, Lessons& learned, Combined& results);

  /// Adds the workers that are new among a directory's entries, and returns how many.
  std::size_t find_workers(const std::string& parent, std::vector<std::string> entries);
  JobTag& tag(std::string_view name);
  /// Also notes what the value says of its tag.
  Stream& stream(JobWorker& worker, const Contributed& value);
  /// Notes what the worker's present session declares. Returns whether that may change anything.
  bool declare(const Declaration& series, const JobWorker& worker);
  /// Gives the tag the options of the latest attempt that has it. Returns whether they changed.
  bool choose_options(JobTag& tag) const;
  void warn(const std::string& message);

  FileSystem& files;
  const CombineOptions& options;
  Lessons& lessons;
  Combined& out;
  WorkerSubRuns sub_runs;
  /// The first is the run itself.
  std::deque<JobWorker> workers;
  TagMap<JobTag> tags;
  Attempts attempts;
  WorkerCount count;
  /// Whether some of the workers' values are gone, with their archives or by damage.
  bool incomplete = false;

 private:
  std::set<std::string> warned_;
};

}  // namespace ringscribe::detail
