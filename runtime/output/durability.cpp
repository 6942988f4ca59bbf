#include "output/durability.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/utf8.hpp"
#include "os/errors.hpp"

namespace ringscribe::detail {
namespace {

/// A push may upload the whole file. The pause after a periodic one is this many times as long.
constexpr double pause_per_push = 9;
/// Where each push ends a file, the pause is at least this many seconds, and this share of the
/// writer's age. That makes about a hundred files in a day.
constexpr double pause_between_files = 60;
constexpr double share_of_age_between_files = 0.05;

/// Whether a sync that failed so has not got as far as `fsync`, and can be tried again.
bool failed_to_open(const std::error_code& code) {
  return code == std::errc::too_many_files_open ||
         code == std::errc::too_many_files_open_in_system || code == std::errc::permission_denied;
}

struct SyncWork {
  std::set<std::filesystem::path> paths;
  std::filesystem::path live;
  /// Its duplicate is null if the live segment is not open.
  SegmentWriter::Push of_live = {};
  bool live_failed = false;
  bool live_gone = false;
  /// Those to try again.
  std::set<std::filesystem::path> unopened = {};
  std::optional<std::system_error> open_failure = {};
  std::optional<std::system_error> sync_failure = {};

  /// One path that fails does not keep the others from their sync.
  void run(FileSystem& files) {
    for (const auto& path : paths) {
      try {
        if (path == live && of_live.duplicate) {
          const auto file = std::move(of_live.duplicate);
          live_failed = true;
          file->sync();
          file->close();  // It sends what was written meanwhile, and a failure is told only once.
          live_failed = false;
          live_gone = !files.info(path);
        } else {
          files.sync(path);
        }
      } catch (const std::system_error& error) {
        if (error.code() == std::errc::no_such_file_or_directory) {
          live_gone = live_gone || path == live;  // A sealed file may have been moved away.
        } else if (failed_to_open(error.code())) {
          unopened.insert(path);
          open_failure = error;
        } else {
          sync_failure = error;
        }
      }
    }
  }
};

}  // namespace

Durability::Durability(SegmentWriter& segments, RunDirectory& directory, Reporter& reporter,
                       const Services& services)
    : segments_(segments),
      directory_(directory),
      reporter_(reporter),
      files_(services.files),
      local_(files_.is_local(directory.path())),
      in_turn_(services.disk_in_turn()),
      pushes_(in_turn_, [this] { return take_push(); }),
      syncs_(in_turn_, [this] { return take_sync(); }) {}

void Durability::note_changed(std::span<const std::filesystem::path> paths) {
  changed_.insert(paths.begin(), paths.end());
}

void Durability::note_doubt(const std::exception& cause) {
  if (!doubt_) {
    doubt_.emplace(code_of(cause),
                   "cannot vouch for the earlier data of " +
                       quote_path(directory_.path().native()) +
                       ", because one of its files once failed to sync or to close");
  }
}

void Durability::request_push() {
  if (segments_.needs_push()) {
    local_ ? push_here() : pushes_.request();
  }
}

void Durability::push_if_due(double now) {
  double pause = pause_per_push * (last_push_ended_ - last_push_began_);
  if (segments_.push_ends_segment()) {
    pause = std::max({pause, pause_between_files, share_of_age_between_files * (now - opened_)});
  }
  if (now >= last_push_ended_ + pause) {
    request_push();
  }
}

void Durability::after_pushes(std::function<void()> then) { pushes_.after_all(std::move(then)); }

void Durability::after_syncs(std::function<void()> then) { syncs_.after_all(std::move(then)); }

void Durability::push_here() {
  SegmentWriter::Push push;
  try {
    push = segments_.begin_push();
    if (push.duplicate) {
      push.duplicate->close();
    }
  } catch (const std::system_error& error) {
    // A local disk has the data even if there was no descriptor for the push.
    if (push.duplicate) {
      segments_.on_push_failed(push, error);
    }
  }
}

BatchQueue::Batch Durability::take_push() {
  SegmentWriter::Push push;
  try {
    push = segments_.begin_push();
  } catch (const std::system_error& error) {
    reporter_.error(error, 0);
  }
  pushing_ = true;
  return {[duplicate = push.duplicate] {
            if (duplicate) {
              duplicate->close();
            }
          },
          [this, push, began = steady_seconds()](const std::exception* error) {
            pushing_ = false;
            last_push_began_ = began;
            last_push_ended_ = steady_seconds();
            if (error != nullptr) {
              segments_.on_push_failed(push, *error);
            }
          }};
}

BatchQueue::Batch Durability::take_sync() {
  note_changed(directory_.take_changed());
  changed_.merge(segments_.take_unsynced());
  const auto work =
      std::make_shared<SyncWork>(SyncWork{std::exchange(changed_, {}), segments_.live_path()});
  try {
    if (work->paths.contains(work->live)) {
      work->of_live = segments_.duplicate_live();
    }
  } catch (const std::system_error& error) {
    work->unopened.insert(work->paths.extract(work->live));
    work->open_failure = error;
  }
  return {[&files = files_, work] { work->run(files); },
          [this, work](const std::exception* error) {
            changed_.merge(work->unopened);
            error = work->sync_failure ? &*work->sync_failure : error;
            if (error != nullptr && work->live_failed && !local_) {
              segments_.on_push_failed(work->of_live, *error);
            } else if (error != nullptr) {
              // The kernel reports a failed write-back once, and then takes the data for clean.
              note_doubt(*error);
              reporter_.error(*error, 0);
              segments_.rotate();  // Later records should not share a file that is in doubt.
            } else if (work->live_gone && segments_.live_path() == work->live &&
                       work->live.parent_path() == directory_.path()) {  // Or it has moved on.
              reporter_.error(
                  std::system_error(std::make_error_code(std::errc::no_such_file_or_directory),
                                    "cannot sync " + quote_path(work->live.native())),
                  0);
              segments_.rotate();
            } else if (const auto& failure = doubt_ ? doubt_ : work->open_failure) {
              reporter_.error(*failure, 0);
            }
          }};
}

}  // namespace ringscribe::detail
