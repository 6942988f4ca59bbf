#include "job/outcome.hpp"

#include <array>
#include <system_error>
#include <utility>

#include "base/utf8.hpp"
#include "format/file_names.hpp"
#include "job/job_logs.hpp"
#include "layout/writer_markers.hpp"
#include "os/clock.hpp"
#include "storage/side_files.hpp"

namespace ringscribe::detail {
namespace {

using State = Outcome::State;

/// The state of a writer of ours that has recorded no ending, and is not known to be alive.
State state_without_ending(RunIndex& index, const Outcome& found, Alive alive) {
  FileSystem& files = index.files();
  const std::string uploaded = read_if_present(files, index.directory() / upload_state_file);
  if (uploaded == upload_open) {
    return State::open;  // As far as the store knows.
  }
  // Before format 3, only these files tell that a writer did not close.
  if (!(found.place && found.place->ending) && uploaded != upload_unclosed &&
      !files.info(index.directory() / open_marker)) {
    return State::finished;
  }
  // A copy may lack the markers.
  const bool elsewhere =
      alive == Alive::perhaps || process_named_in(found.file, true, 0) == Alive::perhaps;
  return elsewhere && uploaded != upload_unclosed ? State::unclosed : State::dead;
}

/// Returns whether the newest file's writer has recorded its ending.
bool take_ending(const OpenSegment& file, Outcome& outcome) {
  const std::optional<Place>& place = file.head.place;
  if (!place || !place->ending || !place->has_ended()) {
    return false;
  }
  constexpr std::array states{State::finished, State::incomplete, State::failed};
  outcome.state = states.at(static_cast<std::size_t>(place->ending->how) - 1);
  outcome.why = place->ending->why;
  const ByteSource& source = file.scanner.source();
  if (outcome.state == State::finished && file.head.form == Form::plain && !source.compressed() &&
      source.info().size < place->ending->size) {
    outcome.state = State::incomplete;
    outcome.why = "its last file is cut short";
  }
  return true;
}

bool ends_in_stub(const RunIndex& index) {
  if (index.segments().empty()) {
    return false;
  }
  const auto& [name, last] = *index.segments().rbegin();
  // Another library may leave a new file empty until its first flush.
  constexpr double longest_buffering = 180;
  return last.file && last.head.form == Form::unknown && last.archive.empty() && !last.section &&
         (has_our_form(name) || unix_seconds() > last.file->modified + longest_buffering);
}

Outcome look_at(RunIndex& index) {
  index.refresh();
  // Before the file is read, because a writer records its ending and then lets go.
  const Alive alive = writers_in(index.files(), index.directory(), index.others()).alive;
  Outcome outcome;
  // A job's curves are written by whoever is there, and say nothing of the job.
  const auto file = index.latest([](const FileHead& head) {
    return !head.place || head.place->role != Place::Role::combined;
  });
  if (file) {
    const std::string name = file->path.filename();
    outcome.file = archived_name(name).value_or(name);
    outcome.place = file->head.place;
    outcome.life = outcome.place ? outcome.place->opened : file->head.wall_time;
  }
  if (alive == Alive::yes) {
    outcome.state = State::open;
  } else if (file && file->head.form != Form::foreign && !take_ending(*file, outcome)) {
    outcome.state = state_without_ending(index, outcome, alive);
  } else if (alive == Alive::no && !outcome.is_bad() && ends_in_stub(index)) {
    outcome.state = State::incomplete;
    outcome.why = "its last file has no events";
  }
  return outcome;
}

Outcome own_outcome(RunIndex& index) {
  const Outcome first = look_at(index);
  // Its writer may have made a last file, and let go, since the directory was listed.
  return first.state == State::dead ? look_at(index) : first;
}

const Session* latest_rank(const JobLogs::Source& source) {
  const auto& files = source.log.files();
  const Session* const session = files.empty() ? nullptr : files.back().session;
  return session != nullptr && session->counts && session->place.role == Place::Role::rank
             ? session
             : nullptr;
}

void take_in_ranks(RunIndex& index, Outcome& outcome) {
  JobLogs logs(index.files(), index.directory(), {});
  logs.look();
  const auto own =
      outcome.place ? logs.sessions().find(outcome.place->session()) : logs.sessions().end();
  outcome.life = own != logs.sessions().end() ? own->second.author.life : 0;
  for (const auto& [name, source] : logs.workers()) {
    if (const Session* const rank = latest_rank(source);
        rank != nullptr && rank->author.life > outcome.life) {
      outcome.life = rank->author.life;
      outcome.state = outcome.state == State::open ? State::open : State::unrecorded;
      outcome.why.clear();
    }
  }
  for (auto& [name, source] : logs.workers()) {
    const Session* const rank = latest_rank(source);
    if (rank == nullptr || rank->author.life != outcome.life) {
      continue;
    }
    if (const Outcome its = own_outcome(source.log.index()); its.state > outcome.state) {
      outcome.state = its.state;
      outcome.why = its.is_bad() ? name + (its.why.empty() ? "" : ": ") + its.why : "";
    }
  }
}

}  // namespace

const char* Outcome::state_name() const {
  constexpr std::array names{"unrecorded", "finished", "incomplete", "unclosed",
                             "open",       "dead",     "failed"};
  return names.at(static_cast<std::size_t>(state));
}

std::string Outcome::text() const {
  return state_name() + (why.empty() ? "" : " (" + printable(why) + ')');
}

Outcome outcome_of(RunIndex& index) {
  try {
    Outcome outcome = own_outcome(index);
    const std::optional<Place>& place = outcome.place;
    if ((outcome.file.empty() && !outcome.is_bad()) ||
        (place && place->has_rank() && !place->is_worker() && place->part.empty())) {
      take_in_ranks(index, outcome);
    }
    return outcome;
  } catch (const std::system_error&) {
    return {};
  }
}

}  // namespace ringscribe::detail
