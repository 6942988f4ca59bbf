#include "storage/run_directory.hpp"

#include <algorithm>
#include <string>
#include <system_error>
#include <utility>

#include "encode/file_names.hpp"
#include "os/fatal_signals.hpp"

namespace ringscribe::detail {

RunDirectory::RunDirectory(FileSystem& files, Wish wish, bool locked)
    : files_(files),
      wanted_(std::move(wish.wanted)),
      instead_(std::move(wish.instead)),
      locked_(locked) {
  claim_first_free(wish.goes_back ? instead_ : wanted_);
}

void RunDirectory::claim_first_free(Path first) {
  Path path = std::move(first);
  for (int number = 2;;) {
    for (const Path& created : files_.create_directories(path)) {
      changed_.push_back(created.parent_path());
    }
    lock_ = locked_ ? files_.try_lock(path) : nullptr;
    if (lock_ || !locked_) {
      break;
    }
    path = path == wanted_ && !instead_.empty() ? instead_
                                                : wanted_ / ("writer-" + std::to_string(number++));
  }
  try {
    files_.append(path / open_marker);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the event file will say why
  }
  const Claim* const previous = claims_.empty() ? nullptr : &claims_.back();
  claims_.push_back({std::move(path), lock_ ? lock_->identity() : 0, previous});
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
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): it then looks unclosed
  }
  lock_.reset();
}

}  // namespace ringscribe::detail
