#include "output/run_files.hpp"

#include <algorithm>
#include <memory>
#include <system_error>
#include <utility>

#include "base/utf8.hpp"
#include "format/events.hpp"
#include "os/clock.hpp"
#include "output/ending.hpp"
#include "report/advice.hpp"

namespace ringscribe::detail {

namespace {

/// Passes can be a millisecond apart, and a busy writer's full buffers come closer still.
constexpr double between_hand_overs = 0.003;

}  // namespace

SegmentWriter::Options RunFiles::segment_options() {
  const WriterOptions& options = writer_.options;
  return {.rotate_bytes = options.rotate_bytes,
          .retry_bytes = options.retry_bytes,
          .keep_file_open = options.keep_file_open,
          .file_suffix = options.file_suffix,
          .place = &place_,
          .hands_on_sealed =
              options.compression != Compression::none || options.on_sealed || options.upload.store,
          .opens_lazily = !place_.part.empty(),
          .start_aside = [&disks = *services_.executor.disks](std::function<void()> write) {
            disks.submit(std::move(write));
          }};
}

std::optional<Ending> RunFiles::ending() {
  if (place_.role == Place::Role::combined) {
    return std::nullopt;
  }
  return ending_of(writer_, place_.part.empty() ? services_.lost_in_parts : 0);
}

RunFiles::RunFiles(WriterState& writer, std::shared_ptr<RunDirectory> directory, const Place& place,
                   Reporter& reporter, Services& services)
    : writer_(writer),
      reporter_(reporter),
      services_(services),
      files_(services.files),
      directory_(std::move(directory)),
      place_(place),
      upload_(writer.options.upload.store
                  ? std::make_unique<RunUpload>(writer, *directory_, reporter, services)
                  : nullptr),
      sealed_(writer, *directory_, reporter, services),
      segments_(files_, *directory_, segment_options(), *this),
      durability_(segments_, *directory_, reporter, services),
      displaced_(place.role == Place::Role::displaced) {
  sealed_.begin(segments_.live_path().filename());
}

void RunFiles::start(std::function<void()> flush, std::function<void()> before_hand_over,
                     bool prompt) {
  flush_ = std::move(flush);
  before_hand_over_ = std::move(before_hand_over);
  prompt_ = prompt;
  const double now = steady_seconds();
  next_flush_ = next_beat(now, writer_.flush_period());
  next_look_ = next_beat(now, seconds_between_looks);
  beat_.at(std::min(next_flush_, next_look_));
  sealed_.schedule();
  if (upload_) {
    upload_->start(segments_);
  }
}

void RunFiles::claim_for_restart() {
  if (place_.role == Place::Role::displaced && !upload_) {
    const auto left = directory_->path();
    const bool unused = !segments_.continues_run() && segments_.bytes_written() == 0;
    segments_.flush();
    try {
      directory_->take_over();
    } catch (const std::system_error& error) {
      reporter_.error(error, 0);
      return;
    }
    place_.role = place_.sub_run.empty() ? Place::Role::own : Place::Role::named;
    displaced_ = false;
    moving_ = true;
    segments_.start_anew();
    moving_ = false;
    if (unused && files_.list(left).size() == 1) {
      files_.discard(left);
    }
  } else if (place_.role == Place::Role::rank && !place_.found_run_free &&
             !std::exchange(place_.resumed, true)) {
    segments_.start_anew();
  }
}

void RunFiles::keep_directory() {
  if (place_.role == Place::Role::combined || closed_ || !writer_.options.keep_file_open) {
    return;
  }
  if (!upload_ && segments_.lost_live_segment(false)) {
    directory_->let_go_if_cleared();
  } else if (directory_->is_taken() || (segments_.has_moved() && !segments_.live_path().empty())) {
    place_.role = Place::Role::displaced;
    moving_ = true;
    segments_.start_anew();
    moving_ = false;
    reporter_.warn("a writer that resumes has taken " + quote_path(directory_->wanted().native()) +
                   ", so this one goes on in its sub-run " +
                   quote(directory_->path().filename().native()));
  } else if (directory_->lacks_lock()) {
    try {
      directory_->hold();
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the next write tells
    }
  }
}

void RunFiles::warn_if_displaced() {
  if (std::exchange(displaced_, false)) {
    reporter_.warn("another writer has " + quote(directory_->wanted().native()) +
                   ", so this one writes to its sub-run " +
                   quote(directory_->path().filename().native()) + ". " +
                   advice_on_sharing_a_run(writer_));
  }
}

void RunFiles::note_changed(std::span<const std::filesystem::path> paths) {
  durability_.note_changed(paths);
  if (upload_) {
    upload_->add_files(paths);
  }
}

void RunFiles::on_buffering() {
  hand_over_soon();
  if (const double lifetime = writer_.options.rotate_interval.count(); lifetime != 0) {
    rotation_.by(segments_.started() + lifetime);
  }
}

void RunFiles::hand_over_soon() {
  if (prompt_) {
    hand_over_.by(segments_.handed_at() + between_hand_overs);
  }
}

void RunFiles::hand_over() {
  // A failing disk is left to the slower periodic flush.
  if (closed_ || segments_.awaits_retry()) {
    return;
  }
  if (steady_seconds() < segments_.handed_at() + between_hand_overs) {
    hand_over_soon();
    return;
  }
  before_hand_over_();
  segments_.flush();
  hand_over_.at(never);
}

void RunFiles::on_beat() {
  if (closed_) {
    return;
  }
  if (durability_.pushing()) {
    durability_.after_pushes([this] { beat_.at(0); });
    return;
  }
  const double now = steady_seconds();
  if (now >= next_flush_) {
    next_flush_ = next_beat(now, writer_.flush_period());
    flush_();
    warn_if_displaced();  // Not at once, since it may be about to resume.
    durability_.push_if_due(now);
    rotate_if_old();
  }
  if (now >= next_look_) {
    next_look_ = next_beat(now, seconds_between_looks);
    keep_directory();
  }
  beat_.at(std::min(next_flush_, next_look_));
}

void RunFiles::rotate_if_old() {
  const double lifetime = writer_.options.rotate_interval.count();
  if (lifetime != 0 && !closed_) {
    if (steady_seconds() >= segments_.started() + lifetime) {
      segments_.rotate();
    }
    rotation_.at(segments_.started() + lifetime);
  }
}

void RunFiles::request_push() {
  durability_.request_push();
  if (upload_) {
    upload_->note_flush();
  }
}

void RunFiles::push(std::function<void()> then) {
  request_push();
  durability_.after_pushes(std::move(then));
}

void RunFiles::sync(std::function<void()> then) {
  durability_.request_sync();
  durability_.after_syncs(std::move(then));
}

void RunFiles::close(std::function<void()> then) {
  notice_removal();
  sealed_.expect_finish();
  upload_ ? upload_->close() : segments_.finish();
  if (place_.role != Place::Role::combined) {
    reporter_.print_what_is_left(writer_.counters.failed.get());
    writer_.counters.finalize();
    writer_.life->set_stats(writer_.stats_of_life());
    services_.lost_in_parts +=
        !closed_ && !place_.part.empty() ? writer_.counters.stats().failed : 0;
  }
  directory_->release();
  closed_ = true;
  durability_.after_pushes([this, then = std::move(then)] { durability_.after_syncs(then); });
}

void RunFiles::finish(std::function<void()> then) { sealed_.finish(std::move(then)); }

void RunFiles::on_vanished() {
  sealed_.begin({});
  sealed_.schedule();
  if (upload_) {
    upload_->begin();
  }
  // A writer whose run is taken finds that out when it next begins a file.
  const RunDirectory::Claim& now = directory_->claim();
  if (now.previous != nullptr && now.path != now.previous->path &&
      now.path != directory_->wanted() && !place_.has_rank()) {
    place_.role = Place::Role::displaced;
  }
  if (!moving_) {
    warn_of_removal();
  }
}

void RunFiles::notice_removal() {
  warn_if_displaced();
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
