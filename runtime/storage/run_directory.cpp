#include "storage/run_directory.hpp"

#include <algorithm>
#include <numeric>
#include <string>
#include <system_error>
#include <utility>

#include "base/utf8.hpp"
#include "format/file_names.hpp"
#include "layout/writer_markers.hpp"
#include "os/clock.hpp"
#include "os/fatal_signals.hpp"
#include "os/waiting.hpp"

namespace ringscribe::detail {
namespace {

std::filesystem::path numbered_sub_run(const std::filesystem::path& run, int number) {
  return run / ("writer-" + std::to_string(number));
}

/// The file that tells a writer that its directory has been taken.
std::string notice_for(const WriterMarker& writer) {
  return ".ringscribe-taken." + std::to_string(writer.serial);
}

/// The number of the next sub-run to try, after one that is taken. Trying each in turn would cost a
/// thousand writers half a million tries. So among many, this searches for a free one that follows
/// a taken one, which is the first free one unless some writers have closed.
int next_to_try(FileSystem& files, const std::filesystem::path& run, int taken) {
  if (constexpr int few = 8; taken < few) {
    return taken + 1;
  }
  const auto is_taken = [&](int number) {
    try {
      const auto path = numbered_sub_run(run, number);
      return files.info(path) && files.is_locked(path);
    } catch (const std::system_error&) {
      return false;  // The attempt to claim it will say why.
    }
  };
  int free = taken + 1;
  for (int stride = 2; is_taken(free); stride *= 2) {
    taken = std::exchange(free, free + stride);
  }
  while (taken + 1 < free) {
    const int middle = std::midpoint(taken, free);
    (is_taken(middle) ? taken : free) = middle;
  }
  return free;
}

bool has_event_files(FileSystem& files, const std::filesystem::path& directory) {
  return std::ranges::any_of(files.list(directory), [](const std::string& name) {
    return is_event_file_name(name) || archived_name(name);
  });
}

}  // namespace

RunDirectory::RunDirectory(FileSystem& files, Wish wish, bool locked)
    : files_(files),
      wanted_(std::move(wish.wanted)),
      instead_(std::move(wish.instead)),
      locked_(locked) {
  try {
    if (!wish.takes_cleared || !claim_if_cleared()) {
      claim_first_free(wish.goes_back ? instead_ : wanted_);
    }
  } catch (const std::system_error&) {
    if (!wish.lazily) {
      throw;
    }
    latest_.store(&claims_.emplace_back(Claim{wanted_}), std::memory_order_release);
  }
}

bool RunDirectory::claim_if_cleared() {
  // A writer that is opening makes its first file at once, and one whose files were removed lets go
  // at its next look. One that does neither has been stopped.
  const double deadline = steady_seconds() + (3 * seconds_between_looks);
  // A mount's listing can lack a file that is new.
  while (locked_ && files_.is_local(wanted_) && files_.is_locked(wanted_) &&
         !has_event_files(files_, wanted_) && !files_.info(wanted_ / finishing_lock)) {
    if (steady_seconds() > deadline) {
      tell_writers_to_leave();
      usurps_ = true;
      move_in(wanted_);
      return true;
    }
    sleep_a_millisecond();
  }
  return false;
}

void RunDirectory::tell_writers_to_leave(bool only_with_lock) {
  for (const std::string& name : files_.list(wanted_)) {
    const auto other = WriterMarker::parse(name);
    if (other && (other->locked || !only_with_lock) &&
        writers_in(files_, wanted_, {&name, 1}).alive != Alive::no) {
      files_.append(wanted_ / notice_for(*other));
    }
  }
}

RunDirectory::RunDirectory(Held /*tag*/, FileSystem& files, const Path& path,
                           std::unique_ptr<Lock> lock)
    : files_(files), wanted_(path), locked_(true), lock_(std::move(lock)) {
  move_in(path);
}

std::shared_ptr<RunDirectory> RunDirectory::claim_if_free(FileSystem& files, const Path& path) {
  auto lock = files.is_locked(path) ? nullptr : files.try_lock(path);
  return std::shared_ptr<RunDirectory>(lock ? new RunDirectory(Held(), files, path, std::move(lock))
                                            : nullptr);
}

std::unique_ptr<Lock> RunDirectory::lock_or_wait(const Path& path) {
  // Whoever finishes the curves of an earlier job has the run only for a while.
  constexpr int most_tries = 60'000;
  auto lock = files_.try_lock(path);
  for (int tries = 0; !lock && tries < most_tries && files_.info(path / finishing_lock); ++tries) {
    const bool finished = files_.try_lock_file(path / finishing_lock) != nullptr;
    lock = files_.try_lock(path);
    if (finished) {
      return lock;
    }
    sleep_a_millisecond();
  }
  return lock ? std::move(lock) : files_.try_lock(path);
}

void RunDirectory::claim_first_free(Path first) {
  Path path = std::move(first);
  for (int number = 1;;) {
    for (const Path& created : files_.create_directories(path)) {
      changed_.push_back(created.parent_path());
    }
    if (locked_) {
      lock_ = path == wanted_ ? lock_or_wait(path) : files_.try_lock(path);
    }
    if (lock_ || !locked_) {
      break;
    }
    if (path == wanted_ && !instead_.empty()) {
      path = instead_;
    } else {
      number = next_to_try(files_, wanted_, number);
      path = numbered_sub_run(wanted_, number);
    }
  }
  move_in(std::move(path));
}

void RunDirectory::move_in(Path path) {
  try {
    files_.create(path / open_marker);
  } catch (const std::system_error& error) {
    found_unclosed_ = found_unclosed_ || error.code() == std::errc::file_exists;
  }
  WriterMarker marker = new_writer_marker(lock_.get());
  files_.create(path / marker.name());
  const Claim* const previous = claims_.empty() ? nullptr : &claims_.back();
  claims_.push_back({std::move(path), lock_ ? lock_->identity() : 0, previous, std::move(marker)});
  latest_.store(&claims_.back(), std::memory_order_release);
  moved_in_ = true;
  if (lock_) {
    lock_->spare_descriptor();
  }
}

bool RunDirectory::is_intact(const Claim& claim) const {
  const auto found = files_.info(claim.path);
  if (!found || &claim != &claims_.back()) {
    return false;
  }
  // Some mounts number a directory anew from time to time, but not while it is open.
  return !locked_ || usurps_ || found->identity == (lock_ ? lock_->identity() : claim.identity);
}

bool RunDirectory::exists() const noexcept {
  std::error_code error;
  return std::filesystem::exists(path(), error);
}

bool RunDirectory::is_taken() const noexcept {
  std::error_code error;
  return locked_ && std::filesystem::exists(path() / notice_for(claim().marker), error);
}

void RunDirectory::leave() {
  if (const Claim& left = claims_.back(); std::exchange(moved_in_, false)) {
    files_.discard(left.path / left.marker.name());
    files_.discard(left.path / (is_taken() ? notice_for(left.marker) : std::string(open_marker)));
  }
  lock_.reset();
  usurps_ = false;
}

void RunDirectory::take_over() {
  const std::scoped_lock lock(mutex_);
  auto taken = files_.try_lock(wanted_);
  leave();
  tell_writers_to_leave();
  lock_ = std::move(taken);
  usurps_ = !lock_;
  move_in(wanted_);
}

const RunDirectory::Claim& RunDirectory::hold() {
  const std::scoped_lock lock(mutex_);
  if (released_) {
    throw std::system_error(std::make_error_code(std::errc::bad_file_descriptor),
                            "the writer of " + quote_path(path().native()) + " is closed");
  }
  if (is_taken()) {
    leave();
    claim_first_free(numbered_sub_run(wanted_, 2));
  }
  if (usurps_ && exists()) {
    lock_ = files_.try_lock(wanted_);
    usurps_ = !lock_;
    if (usurps_) {
      tell_writers_to_leave(true);  // A newcomer may have got the lock that the last one let go.
    }
  } else if (!moved_in_ || (locked_ && !lock_) || !is_intact(claims_.back())) {
    usurps_ = false;
    lock_.reset();
    claim_first_free(claims_.back().path);
  }
  return claims_.back();
}

bool RunDirectory::still_has(const Claim& claim) {
  const std::scoped_lock lock(mutex_);
  return is_intact(claim);
}

bool RunDirectory::is_held(const Claim& claim) {
  const std::scoped_lock lock(mutex_);
  try {
    return moved_in_ && is_intact(claim);
  } catch (const std::system_error&) {
    return false;
  }
}

void RunDirectory::let_go_if_cleared() {
  const std::scoped_lock lock(mutex_);
  try {
    if (moved_in_ && is_intact(claims_.back()) &&
        (is_taken() || !has_event_files(files_, path()))) {
      leave();
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the next write tells
  }
}

void RunDirectory::tidy_markers(std::span<const std::string> names) {
  const std::scoped_lock lock(mutex_);
  const Claim& claim = claims_.back();
  writers_in(files_, claim.path, names, &claim.marker, lock_ != nullptr)
      .remove_dead(files_, claim.path);
  // A mount's listing can lack a file that is new.
  if (const std::string own = claim.marker.name();
      std::ranges::find(names, own) == names.end() && !files_.info(claim.path / own)) {
    files_.create(claim.path / own);
  }
}

const RunDirectory::Claim* RunDirectory::claim_around(const Path& file) const {
  const Claim* one = &claim();
  while (one != nullptr && std::ranges::mismatch(one->path, file).in1 != one->path.end()) {
    one = one->previous;
  }
  return one;
}

RunDirectory::Path RunDirectory::follow(const Path& file) const {
  const Claim* const around = claim_around(file);
  return around == nullptr || around == &claim() ? file
                                                 : path() / file.lexically_relative(around->path);
}

std::vector<RunDirectory::Path> RunDirectory::take_changed() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(changed_, {});
}

void RunDirectory::release() {
  const std::scoped_lock lock(mutex_);
  try {
    // Under the lock of the directory, so that the marker is not that of the next writer.
    if (!std::exchange(released_, true) && !process_is_dying() && is_intact(claims_.back())) {
      leave();
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): it then looks unclosed
  }
  lock_.reset();
}

}  // namespace ringscribe::detail
