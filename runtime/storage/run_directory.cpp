#include "storage/run_directory.hpp"

#include <algorithm>
#include <numeric>
#include <string>
#include <system_error>
#include <utility>

#include "encode/file_names.hpp"
#include "os/fatal_signals.hpp"
#include "storage/writer_markers.hpp"

namespace ringscribe::detail {
namespace {

std::filesystem::path numbered_sub_run(const std::filesystem::path& run, int number) {
  return run / ("writer-" + std::to_string(number));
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

}  // namespace

RunDirectory::RunDirectory(FileSystem& files, Wish wish, bool locked)
    : files_(files),
      wanted_(std::move(wish.wanted)),
      instead_(std::move(wish.instead)),
      locked_(locked) {
  claim_first_free(wish.goes_back ? instead_ : wanted_);
}

void RunDirectory::claim_first_free(Path first) {
  Path path = std::move(first);
  for (int number = 1;;) {
    for (const Path& created : files_.create_directories(path)) {
      changed_.push_back(created.parent_path());
    }
    lock_ = locked_ ? files_.try_lock(path) : nullptr;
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
  try {
    files_.create(path / open_marker);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): it may be there already
  }
  WriterMarker marker = new_writer_marker(lock_.get());
  files_.create(path / marker.name());
  const Claim* const previous = claims_.empty() ? nullptr : &claims_.back();
  claims_.push_back({std::move(path), lock_ ? lock_->identity() : 0, previous, std::move(marker)});
  latest_.store(&claims_.back(), std::memory_order_release);
}

bool RunDirectory::is_intact(const Claim& claim) const {
  const auto found = files_.info(claim.path);
  if (!found || &claim != &claims_.back()) {
    return false;
  }
  // Some mounts number a directory anew from time to time, but not while it is open.
  return !locked_ || found->identity == (lock_ ? lock_->identity() : claim.identity);
}

const RunDirectory::Claim& RunDirectory::hold() {
  const std::scoped_lock lock(mutex_);
  if ((locked_ && !lock_) || !is_intact(claims_.back())) {
    lock_.reset();
    claim_first_free(claims_.back().path);
  }
  return claims_.back();
}

bool RunDirectory::still_has(const Claim& claim) {
  const std::scoped_lock lock(mutex_);
  return is_intact(claim);
}

void RunDirectory::tidy_markers(std::span<const std::string> names) {
  const std::scoped_lock lock(mutex_);
  const Claim& claim = claims_.back();
  unfinished_writers(files_, claim.path, names, claim.marker, lock_ != nullptr);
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
      files_.discard(claims_.back().path / open_marker);
      files_.discard(claims_.back().path / claims_.back().marker.name());
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): it then looks unclosed
  }
  lock_.reset();
}

}  // namespace ringscribe::detail
