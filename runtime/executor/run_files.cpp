#include "executor/run_files.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <system_error>
#include <utility>

#include "base/utf8.hpp"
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
      // A sealed file may have been moved away, or folded into a preview and left as a link.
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

SegmentWriter::Options segment_options(const WriterOptions& options) {
  return {options.rotate_bytes, options.retry_bytes, options.keep_file_open, options.file_suffix};
}

}  // namespace

RunFiles::RunFiles(WriterState& writer, Reporter& reporter, const Services& services)
    : writer_(writer),
      reporter_(reporter),
      files_(services.files),
      sealed_(writer, reporter, files_, services.archiver),
      syncs_(services.encoders),
      claim_(claim()),
      segments_(files_, claim_.directory, segment_options(writer.options), *this),
      next_flush_(steady_seconds() + writer.options.flush_interval.count()) {
  if (claim_.directory != writer.directory) {
    taken_ = std::exchange(writer.directory, claim_.directory);
  }
  sealed_.begin(segments_.live_path());
}

RunClaim RunFiles::claim() {
  RunClaim claimed = claim_run(files_, writer_.directory, writer_.options.keep_file_open);
  for (const auto& created : claimed.created) {
    changed_.insert(created.parent_path());
  }
  return claimed;
}

void RunFiles::note_changed(std::span<const std::filesystem::path> paths) {
  changed_.insert(paths.begin(), paths.end());
}

double RunFiles::tick(double now) {
  if (!taken_.empty()) {
    reporter_.warn("another writer has " + quote(std::exchange(taken_, {}).native()) +
                   ", so this one writes to its sub-run " +
                   quote(claim_.directory.filename().native()) +
                   ". For the processes of one job, set the option `ranks`");
  }
  if (now >= next_flush_) {
    next_flush_ = now + writer_.options.flush_interval.count();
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
  unsynced_.merge(segments_.take_unsynced());
  unsynced_.merge(std::exchange(changed_, {}));
  ++running_syncs_;
  const auto live = segments_.live_path();
  const auto live_gone = std::make_shared<std::optional<std::system_error>>();
  syncs_.submit(
      [this, paths = unsynced_, live, live_gone] { sync_all(files_, paths, live, *live_gone); },
      [this, live, live_gone, then = std::move(then)](const std::exception* error) {
        --running_syncs_;
        // If it has been sealed meanwhile, it may rightly be gone too.
        if (error == nullptr && live_gone->has_value() && segments_.live_path() == live) {
          error = &**live_gone;
        }
        if (error != nullptr) {
          on_failed(0, *error);
          segments_.rotate();  // Later records should not share a file that is in doubt.
        } else if (running_syncs_ == 0) {
          unsynced_.clear();
        }
        then();
      });
}

void RunFiles::close(std::function<void()> then) {
  notice_removal();
  segments_.finish();
  reporter_.print_what_is_left(writer_.counters.failed.get());
  writer_.counters.finalize();
  claim_.lock.reset();
  syncs_.after_all(std::move(then));
}

void RunFiles::finish(std::function<void()> then) { sealed_.finish(std::move(then)); }

std::filesystem::path RunFiles::on_vanished() {
  claim_.lock.reset();
  claim_ = claim();
  sealed_.begin(claim_.directory / "");
  warn_of_removal();
  return claim_.directory;
}

void RunFiles::notice_removal() {
  if (!warned_of_vanishing_ && segments_.lost_live_segment()) {
    warn_of_removal();
  }
}

void RunFiles::warn_of_removal() {
  if (!std::exchange(warned_of_vanishing_, true)) {
    reporter_.warn("the run " + quote_path(writer_.directory.native()) +
                   " or its live file was removed, with the points in it. Later ones go to " +
                   quote_path(claim_.directory.native()));
  }
}

void RunFiles::on_written(std::uint64_t calls) { writer_.counters.written.add(calls); }

void RunFiles::on_failed(std::uint64_t calls, const std::exception& error) {
  writer_.counters.failed.add(calls);
  reporter_.error(error, calls);
}

void RunFiles::on_sealed(const std::filesystem::path& segment) { sealed_.add(segment); }

}  // namespace ringscribe::detail
