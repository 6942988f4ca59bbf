#include "read/run_events.hpp"

#include <algorithm>
#include <cmath>
#include <system_error>
#include <utility>

#include "format/file_names.hpp"

namespace ringscribe::detail {

bool RunEvents::next(const NoticeHandler& on_notice) {
  for (;;) {
    try {
      if (!open_ && !open_next(on_notice)) {
        return false;
      }
      if (open_ && next_in(*open_, on_notice)) {
        return true;
      }
      if (const auto ended = end_segment(); ended && chain_) {
        chain_->add(*ended, on_notice);
      }
    } catch (const std::system_error& error) {
      end_segment();
      if (chain_) {
        chain_->add_unreadable();
      }
      // With `follow`, it is not an error if the run has been removed.
      if (!follow_ || error.code() != std::errc::no_such_file_or_directory) {
        progress_[at_].done = progress_[at_].failed = true;
        on_notice({.file = index_.directory() / at_, .message = error.what()});
      }
    }
  }
}

inline bool RunEvents::next_in(OpenSegment& file, const NoticeHandler& on_notice) {
  do {
    if (file.scanner.offset() >= stretch_end_) [[unlikely]] {
      seek(file.scanner);
    }
    if (!next_event(file, parser_, on_notice)) {
      return false;
    }
  } while (!is_new());
  return true;
}

void RunEvents::seek(RecordScanner& scanner) {
  // The last stretch has no end.
  while (stretches_.front().end <= scanner.offset()) {
    stretches_ = stretches_.subspan(1);
  }
  stretch_end_ = stretches_.front().end;
  if (const std::uint64_t before = scanner.source().file_offset();
      stretches_.front().begin > scanner.offset()) {
    scanner.skip_to(stretches_.front().begin, entrances_);
    opened_at_ += scanner.source().file_offset() - before;
  }
}

void RunEvents::pause() {
  if (open_ && open_->head.form == Form::plain && !open_->scanner.source().compressed()) {
    end_segment();
    progress_[at_].seen.reset();
    paused_ = true;
  }
}

bool RunEvents::is_new() {
  if (given_events_ != 0) {
    --given_events_;
    return false;
  }
  if (given_until_ && parser_.event.wall_time <= *given_until_) {
    return false;
  }
  if (parser_.values.empty() || !std::ranges::all_of(parser_.values, is_media)) {
    ++progress_at_->lasting_events;
  }
  if (!parser_.writer) {
    progress_at_->wall_time = std::max(progress_at_->wall_time, parser_.event.wall_time);
  }
  return true;
}

std::uint64_t RunEvents::bytes_read() const noexcept {
  return bytes_read_ + (open_ ? open_->scanner.source().file_offset() - opened_at_ : 0);
}

bool RunEvents::open_next(const NoticeHandler& on_notice) {
  if (!std::exchange(sweeping_, true)) {
    at_.clear();
    // Listed before anything is read: a file that has a successor is then already complete.
    index_.refresh();
  }
  while (!open_) {
    const auto found = std::exchange(paused_, false) ? index_.segments().lower_bound(at_)
                                                     : index_.segments().upper_bound(at_);
    if (found == index_.segments().end()) {
      sweeping_ = false;
      return false;
    }
    at_ = found->first;
    Progress& progress = progress_[at_];
    const bool archived = !found->second.archive.empty();
    if (std::exchange(progress.archived, archived) != archived) {
      progress.seen.reset();
    }
    if (!progress.done && (!progress.seen || progress.seen != found->second.file)) {
      open_ = index_.open(at_);
    }
  }
  begin_segment(on_notice);
  return true;
}

void RunEvents::begin_segment(const NoticeHandler& on_notice) {
  if (!open_) {
    return;
  }
  Progress& progress = *(progress_at_ = &progress_[at_]);
  if (open_->head.form == Form::plain || open_->head.form == Form::foreign) {
    const auto began = std::exchange(progress.began, open_->head.wall_time);
    progress.replaced =
        progress.replaced || (began && std::islessgreater(*began, open_->head.wall_time));
  }
  const bool thinned = open_->head.form == Form::preview || open_->head.form == Form::no_media;
  // A complete archive has the same offsets as its original, so reading can resume at an offset. A
  // preview or an archive without its media does not, so it resumes by time or by count.
  given_events_ = open_->head.form == Form::no_media ? progress.lasting_events : 0;
  given_until_ = open_->head.form == Form::preview && progress.offset != 0
                     ? std::optional(progress.wall_time)
                     : std::nullopt;
  if (!thinned && progress.offset != 0) {
    open_->scanner.select(progress.offset);
  }
  if (follow_ && !thinned && !open_->is_archive) {
    open_->scanner.expect_growth();
  }

  const SeekPlan::File* const planned = plan_ ? plan_->find(at_, *open_) : nullptr;
  stretch_end_ = planned != nullptr ? 0 : SeekPlan::file_end;
  if (planned != nullptr) {
    stretches_ = planned->stretches;
    entrances_ = planned->entrances;
  }
  opened_at_ = open_->scanner.source().file_offset();
  parser_.event.run = name_;
  parser_.event.file = open_->path.native();
  parser_.event.from_preview = open_->head.form == Form::preview;
  tell_if_incomplete(*open_, at_, on_notice);
}

std::optional<OpenSegment> RunEvents::end_segment() {
  bytes_read_ = bytes_read();
  if (open_) {
    Progress& progress = progress_[at_];
    progress.offset = open_->scanner.offset();
    progress.seen = open_->scanner.source().info();
    progress.done = open_->head.form == Form::preview ||
                    archived_name(open_->path.filename().native()).has_value();
  }
  return std::exchange(open_, std::nullopt);
}

}  // namespace ringscribe::detail
