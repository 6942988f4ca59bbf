#include "compaction/liveness.hpp"

#include <cmath>
#include <system_error>

#include "base/utf8.hpp"
#include "format/file_names.hpp"
#include "layout/writer_markers.hpp"
#include "os/clock.hpp"
#include "read/segment_events.hpp"
#include "storage/side_files.hpp"

namespace ringscribe::detail {
namespace {

/// A write counts as recent for this many seconds. Other writers flush every two minutes.
constexpr double recent = 600;

bool is_under_a_live_run(FileSystem& files, const std::filesystem::path& directory) {
  for (auto above = canonical(directory); above != above.root_path();) {
    above = above.parent_path();
    try {
      if (files.is_locked(above)) {
        return true;
      }
    } catch (const std::system_error&) {
      break;  // A directory that may be passed through, but not read.
    }
  }
  return false;
}

/// Looks at the events' own times, because a copy of an old file has a recent modification time.
bool has_recent_events(RunIndex& index, const std::string& name) {
  auto file = index.open_file(name);
  const NoticeHandler quietly = ignore_notice;
  const double now = unix_seconds();
  for (EventParser parser; file && next_event(*file, parser, quietly);) {
    if (std::abs(now - parser.event.wall_time) < recent) {
      return true;
    }
  }
  return false;
}

std::string hint_of_life(FileSystem& files, RunIndex& index, const std::string& name, bool ours,
                         double age) {
  const Alive process = process_named_in(name, ours, age);
  // ringscribe's writers hold a lock, except in sub-runs that keep no file open. So for our own
  // files, a live process counts only if a directory above this one is locked.
  if (process == Alive::yes && (!ours || is_under_a_live_run(files, index.directory()))) {
    return "the process that wrote " + quote_path(name) + " is still running";
  }
  if (process == Alive::perhaps && age < recent && has_recent_events(index, name)) {
    return quote_path(name) + " was written in the last ten minutes, perhaps by another machine";
  }
  return {};
}

/// Whether a refused lease means anything here. NFS refuses one for a file that nobody has open.
bool leases_work(FileSystem& files, const std::filesystem::path& directory) {
  const Staged closed(files, directory);
  closed.write({});
  return !files.is_being_written(closed.path());
}

/// It does not take the lock, which would send a writer that starts just now to a sub-run.
std::string hint_of_markers(FileSystem& files, const RunIndex& index) {
  const Writers writers = writers_in(files, index.directory(), index.others());
  writers.remove_dead(files, index.directory());
  return writers.unfinished.empty()
             ? ""
             : describe_writer(writers.unfinished.front()) + " has not closed it";
}

}  // namespace

void declare_finished(FileSystem& files, const RunIndex& index) {
  for (const std::string& name : index.others()) {
    if (WriterMarker::parse(name)) {
      files.remove(index.directory() / name);
    }
  }
}

Liveness liveness_of(FileSystem& files, RunIndex& index) {
  if (files.is_locked(index.directory())) {
    return {"a writer has it open", true};
  }
  Liveness hinted{hint_of_markers(files, index)};
  bool asks_for_leases = true;
  for (const auto& [name, segment] : index.segments()) {
    if (!segment.has_original() || !segment.file) {
      continue;
    }
    if (asks_for_leases && files.is_being_written(index.directory() / name)) {
      if (leases_work(files, index.directory())) {
        // NFS may grant a lease on a new file, and still refuse one on an old one.
        return {quote_path(name) + " is open for writing", files.is_local(index.directory())};
      }
      asks_for_leases = false;
    }
    if (hinted.reason.empty()) {
      hinted.reason = hint_of_life(files, index, name, segment.head.form != Form::foreign,
                                   unix_seconds() - segment.file->modified);
    }
  }
  return hinted;
}

}  // namespace ringscribe::detail
