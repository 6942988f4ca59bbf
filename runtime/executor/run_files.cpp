#include "executor/run_files.hpp"

#include <algorithm>
#include <memory>
#include <system_error>
#include <utility>

#include "base/utf8.hpp"
#include "encode/events.hpp"
#include "executor/advice.hpp"
#include "os/clock.hpp"

namespace ringscribe::detail {
namespace {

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
      upload_(writer.options.upload.store
                  ? std::make_unique<RunUpload>(writer, *directory_, reporter, services.uploaders)
                  : nullptr),
      sealed_(writer, *directory_, reporter, services),
      segments_(files_, *directory_, segment_options(writer.options, place), *this),
      durability_(segments_, *directory_, reporter, services),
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
  durability_.note_changed(paths);
  if (upload_) {
    upload_->add_files(paths);
  }
}

double RunFiles::tick(double now) {
  if (std::exchange(displaced_, false)) {
    reporter_.warn("another writer has " + quote(directory_->wanted().native()) +
                   ", so this one writes to its sub-run " +
                   quote(directory_->path().filename().native()) + ". " +
                   advice_on_sharing_a_run(place_.has_rank()));
  }
  if (now >= next_flush()) {
    next_flush_ = now + writer_.flush_period();
    durability_.push_if_due(now);
  }
  // Nothing else has it look again once a push has ended.
  constexpr double look_at_push = 0.02;
  const double flush_due =
      durability_.pushing() ? std::max(next_flush_, now + look_at_push) : next_flush_;
  const double due =
      std::min({flush_due, sealed_.tick(now), upload_ ? upload_->tick(now, segments_) : never});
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

void RunFiles::push(std::function<void()> then) {
  durability_.request_push();
  durability_.after_pushes(std::move(then));
}

void RunFiles::sync(std::function<void()> then) {
  durability_.request_sync();
  durability_.after_syncs(std::move(then));
}

void RunFiles::close(std::function<void()> then) {
  notice_removal();
  if (!closed_ && place_.is_worker() && !has_vanished()) {
    write(closed_event(unix_seconds()));
  }
  sealed_.stop_ticking();
  upload_ ? upload_->close(segments_) : segments_.finish();
  if (place_.role != Place::Role::combined) {
    reporter_.print_what_is_left(writer_.counters.failed.get());
    writer_.counters.finalize();
  }
  directory_->release();
  closed_ = true;
  durability_.after_pushes([this, then = std::move(then)] { durability_.after_syncs(then); });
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
  if (upload_) {
    upload_->begin();
  }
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

void RunFiles::on_close_failed(std::uint64_t calls, const std::exception& error) {
  ++failed_closes_;
  writer_.counters.written.add(-calls);
  on_failed(calls, error);
  durability_.note_doubt(error);
}

void RunFiles::on_sealed(const std::filesystem::path& segment) {
  upload_ ? upload_->add_sealed(segment) : sealed_.add(segment);
}

void RunFiles::before_segment() {
  if (upload_) {
    upload_->check_room();
  }
}

}  // namespace ringscribe::detail
