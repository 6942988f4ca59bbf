#include "executor/run_files.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <system_error>
#include <utility>

#include "base/utf8.hpp"
#include "encode/events.hpp"
#include "executor/advice.hpp"
#include "os/clock.hpp"

namespace ringscribe::detail {
namespace {

/// Sets `live_gone` to the failure if `live` is no longer there.
void sync_all(FileSystem& files, const std::set<std::filesystem::path>& paths,
              const std::filesystem::path& live, std::optional<std::system_error>& live_gone) {
  for (const auto& path : paths) {
    try {
      files.sync(path);
    } catch (const std::system_error& error) {
      // A sealed file may have been moved away, or joined into a preview and left as a link.
      if (error.code() != std::errc::no_such_file_or_directory &&
          error.code() != std::errc::invalid_argument) {
        throw;
      }
      if (path == live) {
        live_gone = error;
      }
    }
  }
}

SegmentWriter::Options segment_options(const WriterOptions& options, const Place& place) {
  return {options.rotate_bytes, options.retry_bytes, options.keep_file_open, options.file_suffix,
          place.in_job() ? mark_field(place) : ""};
}

}  // namespace

RunFiles::RunFiles(WriterState& writer, std::shared_ptr<RunDirectory> directory, const Place& place,
                   Reporter& reporter, const Services& services)
    : writer_(writer),
      reporter_(reporter),
      files_(services.files),
      directory_(std::move(directory)),
      place_(place),
      sealed_(writer, *directory_, reporter, services),
      syncs_(services.syncers, [this] { return take_sync_batch(); }),
      segments_(files_, *directory_, segment_options(writer.options, place), *this),
      next_flush_(steady_seconds() + writer.flush_period()),
      displaced_(directory_->path() != directory_->wanted() &&
                 !(writer.options.combine && place.stable)) {
  sealed_.begin(segments_.live_path().filename());
}

void RunFiles::write(std::string_view event) {
  std::ranges::copy(event, segments_.append(event.size(), 0));
}

void RunFiles::write_restart(std::int64_t step) {
  for (const std::string& event : restart_events(unix_seconds(), step)) {
    write(event);
  }
}

void RunFiles::note_changed(std::span<const std::filesystem::path> paths) {
  changed_.insert(paths.begin(), paths.end());
}

double RunFiles::tick(double now) {
  if (std::exchange(displaced_, false)) {
    reporter_.warn("another writer has " + quote(directory_->wanted().native()) +
                   ", so this one writes to its sub-run " +
                   quote(directory_->path().filename().native()) + ". " +
                   advice_on_sharing_a_run(place_.has_rank()));
  }
  if (now >= next_flush_) {
    next_flush_ = now + writer_.flush_period();
  }
  const double due = std::min(next_flush_, sealed_.tick(now));
  const double lifetime = writer_.options.rotate_interval.count();
  if (lifetime == 0) {
    return due;
  }
  if (now >= segments_.started() + lifetime) {
    segments_.rotate();
  }
  // A segment that starts later is due no sooner than one that starts now.
  return std::min(due, std::min(segments_.started(), now) + lifetime);
}

void RunFiles::sync(std::function<void()> then) {
  syncs_.request();
  syncs_.after_all(std::move(then));
}

BatchQueue::Batch RunFiles::take_sync_batch() {
  struct Work {
    std::set<std::filesystem::path> paths;
    std::filesystem::path live;
    std::optional<std::system_error> live_gone = {};
  };
  note_changed(directory_->take_changed());
  changed_.merge(segments_.take_unsynced());
  const auto work =
      std::make_shared<Work>(Work{std::exchange(changed_, {}), segments_.live_path()});
  return {[&files = files_, work] { sync_all(files, work->paths, work->live, work->live_gone); },
          [this, work](const std::exception* error) {
            // If it has been sealed meanwhile, it may rightly be gone too.
            if (error == nullptr && work->live_gone && segments_.live_path() == work->live) {
              error = &*work->live_gone;
            }
            if (error != nullptr) {
              changed_.merge(work->paths);
              on_failed(0, *error);
              segments_.rotate();  // Later records should not share a file that is in doubt.
            }
          }};
}

void RunFiles::close(std::function<void()> then) {
  notice_removal();
  if (!closed_ && place_.is_worker() && !has_vanished()) {
    write(closed_event(unix_seconds()));
  }
  sealed_.stop_ticking();
  segments_.finish();
  if (place_.role != Place::Role::combined) {
    reporter_.print_what_is_left(writer_.counters.failed.get());
    writer_.counters.finalize();
  }
  directory_->release();
  closed_ = true;
  syncs_.after_all(std::move(then));
}

bool RunFiles::has_vanished() {
  try {
    return !directory_->still_has(directory_->claim());
  } catch (const std::system_error&) {
    return true;
  }
}

void RunFiles::finish(std::function<void()> then) { sealed_.finish(std::move(then)); }

void RunFiles::on_vanished() {
  sealed_.begin({});
  warn_of_removal();
}

void RunFiles::notice_removal() {
  if (!warned_of_vanishing_ && segments_.lost_live_segment()) {
    warn_of_removal();
  }
}

void RunFiles::warn_of_removal() {
  if (!std::exchange(warned_of_vanishing_, true)) {
    const RunDirectory::Claim& now = directory_->claim();
    reporter_.warn("the run " +
                   quote_path((now.previous != nullptr ? *now.previous : now).path.native()) +
                   " or its live file was removed, with the points in it. Later ones go to " +
                   quote_path(now.path.native()));
  }
}

void RunFiles::on_written(std::uint64_t calls) { writer_.counters.written.add(calls); }

void RunFiles::on_failed(std::uint64_t calls, const std::exception& error) {
  writer_.counters.failed.add(calls);
  reporter_.error(error, calls);
}

void RunFiles::on_sealed(const std::filesystem::path& segment) { sealed_.add(segment); }

}  // namespace ringscribe::detail
