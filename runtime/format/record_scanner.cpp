#include "format/record_scanner.hpp"

#include <algorithm>
#include <utility>

#include "format/record.hpp"

namespace ringscribe::detail {

Scanned RecordScanner::check_next() {
  const Check found = check();
  if (found != Check::good) {
    return recover(found);
  }
  sound_ = length_ + record_overhead;
  // The limit keeps the checked bytes in the nearest cache until they are parsed.
  constexpr std::size_t ahead = std::size_t{16} << 10;
  const std::size_t after = begin_ + sound_;
  sound_ += sound_records_size({buffer_.data() + after, std::min(end_ - after, ahead)});
  return take_record();
}

void RecordScanner::select(std::uint64_t begin, std::uint64_t end) {
  source_.select(begin, end);
  begin_ = end_ = sound_ = 0;
  offset_ = begin;
  told_of_damage_ = false;
}

void RecordScanner::skip_to(std::uint64_t offset, std::span<const ByteSource::Entrance> entrances) {
  sound_ = 0;
  if (offset - offset_ <= end_ - begin_) {
    advance(offset - offset_);
    return;
  }
  source_.skip_to(offset, entrances);
  begin_ = end_ = 0;
  offset_ = offset;
}

RecordScanner::Check RecordScanner::check() {
  const auto matches = [this](std::size_t first, std::size_t size) {
    const char* const bytes = &buffer_[begin_ + first];
    return masked(crc32c_({bytes, size})) == load<std::uint32_t>(bytes + size);
  };
  if (!fill(record_header_size)) {
    return begin_ == end_ ? Check::nothing : Check::unfinished;
  }
  if (!matches(0, sizeof length_)) {
    return Check::bad_length;
  }
  length_ = load<std::uint64_t>(&buffer_[begin_]);
  if (length_ > std::numeric_limits<int>::max()) {
    return Check::too_long;
  }
  if (!source_.may_reach(offset_ + length_ + record_overhead) || !fill(length_ + record_overhead)) {
    return Check::unfinished;
  }
  return matches(record_header_size, length_) ? Check::good : Check::bad_payload;
}

bool RecordScanner::read_until(std::size_t bytes) {
  if (begin_ != 0) {
    std::copy(buffer_.data() + begin_, buffer_.data() + end_, buffer_.data());
    end_ -= std::exchange(begin_, 0);
  }
  while (end_ < bytes) {
    // Small at first, since many files are opened only for their first record.
    constexpr std::size_t smallest = 1024;
    constexpr std::size_t usual = std::size_t{256} << 10;
    if (end_ == buffer_.size() || (filled_ && buffer_.size() < usual)) {
      buffer_.resize(std::clamp(2 * buffer_.size(), smallest, std::max(usual, bytes)));
    }
    const std::size_t count = source_.read(std::span(buffer_).subspan(end_));
    end_ += count;
    filled_ = end_ == buffer_.size();
    if (count == 0) {
      return false;
    }
  }
  return true;
}

Scanned RecordScanner::recover(Check problem) {
  const std::uint64_t first = offset_;
  const auto damage = [&](std::string_view why) {
    told_of_damage_ = true;
    return Scanned{Scanned::What::damage, first, offset_ - first, why};
  };
  const auto stops = [this](Check found) {
    return found == Check::good || found == Check::nothing ||
           (found == Check::unfinished && growing_);
  };
  // Search byte by byte, even if the bad record's length is valid. A writer may have appended new
  // records directly after a torn one.
  Check found = problem;
  for (; !stops(found); found = check()) {
    advance(1);
  }
  switch (problem) {
    case Check::bad_length:
      return damage("a record's length fails its checksum");
    case Check::too_long:
      return damage("a record claims to be longer than 2 GiB");
    case Check::bad_payload:
      return damage("a record fails its checksum");
    default:
      break;
  }
  if (found == Check::good) {
    return damage("a record is cut short, and others follow it");
  }
  if (source_.damaged() && !told_of_damage_) {
    return damage("the gzip stream is damaged");
  }
  return {offset_ != first ? Scanned::What::torn_tail : Scanned::What::end, first, offset_ - first,
          "the file ends inside a record"};
}

}  // namespace ringscribe::detail
