#include "storage/live_file.hpp"

#include <algorithm>
#include <utility>

#include "format/events.hpp"
#include "format/record.hpp"
#include "os/clock.hpp"

namespace ringscribe::detail {

LiveFile::LiveFile(FileSystem& files, std::filesystem::path path, std::optional<Place> place)
    : files_(files),
      path_(std::move(path)),
      file_(files.create(path_)),
      identity_(file_->info().identity),
      began_(unix_seconds()),
      place_(std::move(place)),
      header_size_(header().size()) {}

std::string LiveFile::header() const {
  return frame_record(file_version_event(began_) + (place_ ? mark_field(*place_) : ""));
}

std::uint64_t LiveFile::size() const noexcept {
  return std::max<std::uint64_t>(written_, header_size_);
}

bool LiveFile::used() const noexcept { return written_ != 0 && written_ != header_size_; }

bool LiveFile::vanished() const {
  const auto found = files_.info(path_);
  if (!found || !file_) {
    return !found || found->size != written_;
  }
  // Some mounts of object stores have no stable inodes, and some report sizes late.
  return found->identity != identity_ && (found->size != written_ || file_->info().links == 0);
}

void LiveFile::write(std::string_view records, std::size_t& done) {
  if (!file_) {
    file_ = files_.append(path_);
  }
  if (written_ == 0) {
    std::size_t of_header = 0;
    write_all(header(), of_header);
  }
  write_all(records, done);
}

void LiveFile::record(Ending ending) {
  const auto file = files_.edit(path_);
  // Half of each version would be damage, so the same bytes go first. Whatever limit or lack of
  // space would cut a write short stops that one, and the next lands whole in a page that is held.
  file->write(header());
  ending.size = written_;
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the caller has looked
  place_.value().ending = std::move(ending);
  file->seek(0);
  file->write(header());
  file->close();
}

void LiveFile::close() {
  if (const auto file = std::move(file_)) {
    file->close();
  }
}

void LiveFile::write_all(std::string_view bytes, std::size_t& done) {
  while (done < bytes.size()) {
    const std::size_t count = file_->write_some(bytes.substr(done));
    done += count;
    written_ += count;
  }
}

}  // namespace ringscribe::detail
