#include "storage/segment_writer.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <system_error>
#include <utility>
#include <vector>

#include "os/errors.hpp"
#include "os/process.hpp"

namespace ringscribe::detail {
namespace {

/// Large enough to hide the system call and the hand-over to another thread, and small enough to
/// stay in the processor's cache.
constexpr std::size_t write_size = std::size_t{1} << 20;
/// How often a failing disk is tried, in seconds, apart from flushes.
constexpr double retry_interval = 0.1;
/// About what it costs to keep a buffer, so that many tiny ones are bounded too.
constexpr std::size_t cost_of_keeping = 128;

/// Whether it is how a mount that writes each file once, from start to end, refuses to append.
bool refuses_to_append(const std::error_code& code) {
  return is_unsupported(code) || code == std::errc::operation_not_permitted ||
         code == std::errc::bad_file_descriptor || code == std::errc::invalid_seek;
}

}  // namespace

SegmentWriter::SegmentWriter(FileSystem& files, RunDirectory& directory, Options options,
                             Observer& observer)
    : files_(files),
      directory_(directory),
      claim_(&directory.claim()),
      options_(std::move(options)),
      observer_(observer),
      namer_(host_name(), process_id(), options_.file_suffix) {
  if (options_.rotate_bytes == 0) {
    options_.rotate_bytes = std::numeric_limits<std::uint64_t>::max();
  }
  try {
    begin_segment();
  } catch (const std::system_error&) {
    if (!options_.opens_lazily) {
      throw;
    }
  }
}

void SegmentWriter::begin_segment(Ending ending) {
  open_segment(std::move(ending));
  std::size_t done = 0;
  live_->write({}, done);
  if (!keeps_open()) {
    live_->close();
  }
}

bool SegmentWriter::keeps_open() const {
  return options_.keep_file_open && !live_->holds_scarce_descriptor();
}

std::uint64_t SegmentWriter::room_in_segment() const noexcept {
  constexpr std::uint64_t version_event_size = 54;
  const std::uint64_t used =
      live_ ? live_->size() + behind_.size() : version_event_size + mark_size_;
  return options_.rotate_bytes - std::min(used, options_.rotate_bytes);
}

void SegmentWriter::make_room(std::size_t record_bytes) {
  const std::size_t wanted = buffer_.size() + record_bytes;
  if (wanted > room_in_segment() || (wanted > write_size && !write_behind())) {
    write_out(steady_seconds() >= last_try_ + retry_interval);
    if (live_ && live_->used() && record_bytes > room_in_segment()) {
      seal();
    }
  }
  // The buffer grows on demand, so that a thousand quiet runs stay small.
  if (const std::size_t needed = buffer_.size() + record_bytes; needed > buffer_.capacity()) {
    buffer_.set_capacity(needed > write_size ? needed : std::bit_ceil(needed));
  }
  buffer_limit_ = std::min<std::uint64_t>(buffer_.capacity(), room_in_segment());
  started_ = std::min(started_, steady_seconds());
  observer_.on_buffering();
}

bool SegmentWriter::write_behind() {
  if (behind_.full()) {
    settle_oldest();
  }
  if (!options_.start_aside || !options_.keep_file_open || !unwritten_.empty() || !live_ ||
      !live_->used() || buffer_.size() < write_size / 2 || looks_lost(true)) {
    return false;
  }
  File* const file = live_->lend();
  if (file != nullptr) {
    handed_ += buffer_.size();
    handed_at_ = steady_seconds();
    behind_.begin(*file, buffer_, options_.start_aside);
  }
  return file != nullptr;
}

void SegmentWriter::settle() {
  while (behind_.size() != 0) {
    settle_oldest();
  }
}

void SegmentWriter::settle_oldest() {
  RecordBuffer records = behind_.end(begun_);
  std::vector<RecordBuffer> untried;
  if (begun_ && begun_->error) {
    for (std::optional<WriteBehind::Result> none; behind_.size() != 0;) {
      untried.push_back(behind_.end(none));
    }
  }
  write_or_keep(records, true);
  for (RecordBuffer& later : untried) {
    write_or_keep(later, unwritten_.empty());
  }
  behind_.keep_spare(std::move(records));
}

bool SegmentWriter::write_or_keep(RecordBuffer& records, bool caught_up) {
  const bool written = caught_up && write(records);
  if (!written && records.size() != 0) {
    keep_for_retry(records);
  }
  return written;
}

bool SegmentWriter::flush() { return write_out(true); }

bool SegmentWriter::lost_live_segment(bool used) {
  settle();  // On some mounts, only the size tells one file from another.
  return looks_lost(used);
}

bool SegmentWriter::looks_lost(bool used) const {
  try {
    return live_ && (live_->used() || !used) && live_->vanished();
  } catch (const std::system_error&) {
    return false;  // The next write reports it.
  }
}

void SegmentWriter::rotate() {
  flush();
  started_ = never;
  if (live_ && live_->used()) {
    seal();
  }
}

void SegmentWriter::start_anew() {
  flush();
  seal();
  try {
    begin_segment();
  } catch (const std::exception& error) {
    observer_.on_failed(0, error);
  }
}

void SegmentWriter::finish() {
  flush();
  std::uint64_t lost = 0;
  for (const RecordBuffer& records : std::exchange(unwritten_, {})) {
    lost += records.calls();
  }
  unwritten_bytes_ = 0;
  if (lost != 0) {
    with_exception(failure_,
                   [&](const std::exception& error) { observer_.on_failed(lost, error); });
  }
  record_ending();
  seal();
}

void SegmentWriter::record_ending() {
  settle();
  // That may yet report a loss, and a mount of a bucket may throw away an upload that is under way
  // when bytes come out of order.
  if (live_ && !close_live()) {
    seal();
  }
  const std::optional<Ending> ending = observer_.ending();
  // A run that was removed is made again only for the sake of a call.
  if (!ending || std::exchange(ended_, true) || lost_live_segment(false) ||
      !directory_.is_held(*claim_)) {
    return;
  }
  const auto succeeds = [](auto work) {
    try {
      work();
      return true;
    } catch (const std::system_error&) {
      return false;
    }
  };
  const bool in_live = live_ && live_->has_header();
  if (LiveFile* const last = in_live ? live_.get() : sealed_.get();
      last != nullptr && last->sure_size() != 0 && (in_live || !options_.hands_on_sealed) &&
      !push_ends_segment_ && succeeds([&] { last->record(*ending); })) {
    unsynced_.insert(last->path());
    return;
  }
  seal();
  // If this fails too, the run looks as if it was never closed.
  if (!succeeds([&] {
        begin_segment(*ending);
        live_->close();
      }) &&
      live_) {
    files_.discard(std::exchange(live_, nullptr)->path());
  }
}

std::set<std::filesystem::path> SegmentWriter::take_unsynced() {
  return std::exchange(unsynced_, {});
}

bool SegmentWriter::write_out(bool retry) {
  settle();
  handed_ += buffer_.size();
  handed_at_ = buffer_.size() != 0 ? steady_seconds() : handed_at_;
  const bool caught_up = unwritten_.empty() || (retry && write_unwritten());
  const bool written = write_or_keep(buffer_, caught_up);
  buffer_.clear();
  buffer_limit_ = 0;
  if (buffer_.capacity() > write_size) {
    buffer_.set_capacity(write_size);
  }
  return written;
}

bool SegmentWriter::write_unwritten() {
  for (; !unwritten_.empty(); unwritten_.pop_front()) {
    RecordBuffer& records = unwritten_.front();
    unwritten_bytes_ -= records.size() + cost_of_keeping;
    if (!write(records)) {
      unwritten_bytes_ += records.size() + cost_of_keeping;
      return false;
    }
  }
  return true;
}

bool SegmentWriter::write(RecordBuffer& records) {
  while (records.size() != 0) {
    std::size_t done = 0;
    bool fresh = false;
    try {
      if (!begun_ && live_ && live_->used() && records.size() > room_in_segment()) {
        seal();
      }
      write_to_segment(records.finish(), done, fresh);
      note_written(records.calls());
      started_ = std::min(started_, steady_seconds());
      // Where it could not be opened again, each flush would need a new file.
      if (!push_ends_segment_ && !keeps_open() && !close_live()) {
        seal();
      }
      return true;
    } catch (const std::exception& error) {
      failure_ = std::current_exception();
      last_try_ = steady_seconds();
      RecordBuffer rest = records.after(done);
      const bool advanced = rest.size() != records.size();
      if (advanced) {
        note_written(records.calls() - rest.calls());
      }
      records = std::move(rest);
      // A record that fits no file, under a limit on their size, must not hold up all others.
      const bool hopeless =
          fresh && done != 0 && !advanced && code_of(error) == std::errc::file_too_large;
      const std::uint64_t calls = records.calls();
      if (hopeless) {
        records = records.after(records.first_record_size());
      }

      observer_.on_failed(calls - records.calls(), error);
      // A file that took nothing stays live: a full disk must not collect empty ones.
      if (live_ && live_->used()) {
        seal();
      }
      // While fresh files take something, as under such a limit, there is no reason to wait.
      if (!fresh || !(advanced || hopeless)) {
        return false;
      }
    }
  }
  return true;
}

void SegmentWriter::write_to_segment(std::string_view records, std::size_t& done, bool& fresh) {
  if (const auto begun = std::exchange(begun_, std::nullopt)) {
    live_->note_appended(done = begun->done);
    unsynced_.insert(live_->path());
    if (!begun->error) {
      return;
    }
    if (done != 0) {  // Otherwise the next try finds out more.
      std::rethrow_exception(begun->error);
    }
  }
  for (;; seal()) {
    if (!live_) {
      observer_.before_segment();
    }
    open_segment();
    fresh = !live_->used();
    unsynced_.insert(live_->path());
    const bool appending = !live_->empty();
    try {
      live_->write(records, done);
      return;
    } catch (const std::system_error& error) {
      if (!appending || done != 0 || !refuses_to_append(error.code())) {
        throw;
      }
      push_ends_segment_ = true;
      if (!unpushed_calls_) {
        live_->abandon();  // Closing would only repeat the refusal.
      }
    }
  }
}

void SegmentWriter::note_written(std::uint64_t calls) {
  unpushed_calls_ = unpushed_calls_.value_or(0) + calls;
  *live_calls_ += calls;
  observer_.on_written(calls);
}

SegmentWriter::Push SegmentWriter::begin_push() {
  settle();
  if (!unpushed_calls_) {
    return {};
  }
  Push push = duplicate_live();
  unpushed_calls_.reset();
  return push;
}

SegmentWriter::Push SegmentWriter::duplicate_live() {
  settle();
  return {live_ ? live_->duplicate() : nullptr, live_path(), live_calls_,
          *live_calls_ - unpushed_calls_.value_or(0)};
}

void SegmentWriter::on_push_failed(const Push& push, const std::exception& error) {
  settle();
  // Readers give up at a gap, so what was written since is lost too.
  const std::uint64_t lost = *push.calls - std::min(*push.calls, push.sound_calls);
  *push.calls -= lost;
  observer_.on_close_failed(lost, error);
  if (push.segment == live_path()) {
    unpushed_calls_.reset();
    live_->doubt();
    seal();
  }
}

bool SegmentWriter::close_live() {
  const std::uint64_t calls = std::exchange(unpushed_calls_, {}).value_or(0);
  try {
    live_->close();
    return true;
  } catch (const std::exception& error) {
    live_->doubt();
    *live_calls_ -= calls;
    observer_.on_close_failed(calls, error);
    return false;
  }
}

void SegmentWriter::keep_for_retry(const RecordBuffer& records) {
  if (const std::size_t cost = records.size() + cost_of_keeping;
      cost <= options_.retry_bytes - unwritten_bytes_) {
    unwritten_.push_back(records.after(0));
    unwritten_bytes_ += cost;
  } else {
    with_exception(failure_, [&](const std::exception& error) {
      observer_.on_failed(records.calls(), error);
    });
  }
}

void SegmentWriter::open_segment(Ending ending) {
  if (live_ && !live_->vanished()) {
    return;
  }
  const RunDirectory::Claim& claim = directory_.hold();
  if (!observed_) {
    claim_ = &claim;
    observe_directory();
    continues_run_ = namer_.has_names();
    observed_ = true;
  } else if (live_ || &claim != claim_) {
    claim_ = &claim;
    observer_.on_vanished();
    observe_directory();
    sealed_.reset();
    serial_ = size_before_ = 0;
    live_.reset();
    unpushed_calls_.reset();
  }
  std::optional<Place> place;
  if (options_.place != nullptr) {
    place = *options_.place;
    place->ending = std::move(ending);
    // The next may give the size of this one.
    place->serial = serial_ + 1;
    place->size_before = options_.rotate_bytes;
    mark_size_ = mark_field(*place).size();
    place->serial = serial_;
    place->size_before = size_before_;
  }
  while (!live_) {
    try {
      live_ = std::make_unique<LiveFile>(
          files_, claim_->path / namer_.next(static_cast<std::uint64_t>(unix_seconds())), place);
      live_calls_ = std::make_shared<std::uint64_t>(0);
      unsynced_.insert({claim_->path, live_->path()});
    } catch (const std::system_error& error) {
      if (error.code() != std::errc::file_exists) {
        throw;
      }
    }
  }
}

void SegmentWriter::observe_directory() {
  const std::vector<std::string> names = files_.list(claim_->path);
  for (const std::string& name : names) {
    namer_.observe(name);
  }
  directory_.tidy_markers(names);
}

void SegmentWriter::seal() {
  started_ = never;
  buffer_limit_ = 0;
  if (live_) {
    close_live();
    const std::filesystem::path path = live_->path();
    ++serial_;
    size_before_ = live_->sure_size();
    if (auto file = std::exchange(live_, nullptr); file->has_header()) {
      sealed_ = std::move(file);
    }
    observer_.on_sealed(path);
  }
}

}  // namespace ringscribe::detail
