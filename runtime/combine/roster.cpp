#include "combine/roster.hpp"

#include <algorithm>
#include <set>
#include <system_error>

namespace ringscribe::detail {
namespace {

constexpr double seconds_between_tries = 0.5;
/// A worker that has closed its writer may be about to open the next.
constexpr double seconds_to_reopen = 0.5;

bool is_locked(FileSystem& files, const std::filesystem::path& directory) {
  try {
    return files.is_locked(directory);
  } catch (const std::system_error& error) {
    return error.code() != std::errc::no_such_file_or_directory;
  }
}

}  // namespace

Roster::Roster(Job& job)
    : job_(job), locks_work_(is_locked(job.files, job.options.owner_directory)) {}

bool Roster::is_owner(const JobWorker& worker) const {
  return worker.source.directory().native() == job_.options.owner_directory.native();
}

void Roster::try_locks(double now) {
  for (JobWorker& worker : job_.workers) {
    const std::vector<Session>& sessions = worker.source.sessions;
    if (locks_work_ && !sessions.empty() && !sessions.back().closed &&
        sessions.back().on_this_host && sessions.back().place.locked &&
        now - worker.lock_tried >= seconds_between_tries) {
      worker.lock_tried = now;
      if (!is_locked(job_.files, worker.source.directory())) {
        worker.dead_sessions = sessions.size();
      }
    }
  }
}

bool Roster::is_alive(const JobWorker& worker) const {
  const Session& session = worker.source.sessions.back();
  if (worker.source.is_run() || session.closed ||
      worker.dead_sessions == worker.source.sessions.size()) {
    return false;
  }
  // Where a lock says nothing, a worker that was killed in an earlier attempt is not waited for.
  return (locks_work_ && session.on_this_host && session.place.locked) ||
         session.attempt == job_.attempts.latest() || worker.has_grown;
}

bool Roster::is_waited_for(const JobWorker& worker, double now) const {
  // A parent is one of the job's ranks if the job has any. If not, it need not have their tags.
  return is_owner(worker) ? has_ranks_ : now - worker.seen_alive <= seconds_to_reopen;
}

double Roster::owner_reopened() const {
  for (const JobWorker& worker : job_.workers) {
    const std::vector<Session>& sessions = worker.source.sessions;
    if (is_owner(worker) && sessions.size() > 1 &&
        sessions[sessions.size() - 2].place.process == sessions.back().place.process) {
      return sessions.back().place.opened;
    }
  }
  return -never;
}

void Roster::update(double now) {
  std::set<std::int64_t> ranks;
  std::int64_t world_size = 0;
  const double reopened = owner_reopened();
  alive_ = 0;
  for (JobWorker& worker : job_.workers) {
    if (worker.source.sessions.empty()) {
      continue;
    }
    const Session& session = worker.source.sessions.back();
    const Place& place = session.place;
    const bool alive = !is_owner(worker) && is_alive(worker);
    alive_ += alive ? 1 : 0;
    worker.seen_alive = alive ? now : worker.seen_alive;
    if (!alive && (session.attempt != job_.attempts.latest() || session.end < reopened)) {
      continue;
    }
    longest_flush_ = std::max(longest_flush_, place.flush_interval);
    if (worker.source.is_job_rank(place) || is_owner(worker)) {
      ranks.insert(place.rank);
      world_size = std::max(world_size, place.world_size);
    }
  }
  has_ranks_ = world_size != 0;
  missing_ranks_ = has_ranks_ ? static_cast<std::size_t>(world_size) - ranks.size() : 0;
  waited_for_ = static_cast<std::size_t>(std::ranges::count_if(
      job_.workers, [&](const JobWorker& worker) { return is_waited_for(worker, now); }));
}

std::optional<std::int64_t> Roster::passed(const JobTag& tag, double now) const {
  // Workers that have not appeared yet get the tag's first wait.
  if ((!has_ranks_ || missing_ranks_ != 0) && now < tag.gathered.value_or(never)) {
    return std::nullopt;
  }
  std::int64_t lowest = highest_step;
  std::size_t found = 0;
  for (const Stream* const stream : tag.streams) {
    const JobWorker& worker = *stream->worker;
    const bool waited_for = is_waited_for(worker, now);
    const bool current =
        stream->highest_key && stream->session + 1 == worker.source.sessions.size();
    if (current && (waited_for || is_owner(worker))) {
      found += waited_for ? 1 : 0;
      lowest = std::min(lowest, stream->passed);
    }
  }
  // One that has yet to record the tag may be about to.
  return found == waited_for_ && found != 0 ? std::optional(lowest) : std::nullopt;
}

}  // namespace ringscribe::detail
