#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <utility>
#include <vector>

#include "base/crc32c.hpp"
#include "format/byte_source.hpp"
#include "format/record.hpp"

namespace ringscribe::detail {

/// What a scanner found next.
struct Scanned {
  enum class What : std::uint8_t { record, end, torn_tail, damage };

  What what = What::end;
  std::uint64_t offset = 0;
  /// For a record, its size including the framing. Otherwise, the number of bytes skipped.
  std::uint64_t size = 0;
  /// For a record, its payload, valid until the scanner is next used. Otherwise, what is wrong.
  std::string_view bytes = {};
};

/// Splits bytes into records and checks them. Its buffer grows only as bytes really arrive.
class RecordScanner {
 public:
  explicit RecordScanner(ByteSource source) : source_(std::move(source)) {}

  /// After it has reported damage, the scanner is positioned at the next good record.
  Scanned next() {
    if (sound_ == 0) [[unlikely]] {
      return check_next();
    }
    return take_record();
  }
  /// The records that come next and have been checked already, with their framing. It may be empty.
  [[nodiscard]] std::string_view sound_records() const noexcept {
    return {buffer_.data() + begin_, sound_};
  }
  /// Passes over whole records at the start of `sound_records()`.
  void skip(std::size_t bytes) noexcept {
    advance(bytes);
    sound_ -= bytes;
  }
  /// Whether the bytes that come next begin so.
  bool starts_with(std::string_view start) {
    return fill(start.size()) && std::string_view(&buffer_[begin_], start.size()) == start;
  }
  /// Starts again, as `ByteSource::select`.
  void select(std::uint64_t begin, std::uint64_t end = std::numeric_limits<std::uint64_t>::max());
  /// Goes on to a record at a later offset, as `ByteSource::skip_to`.
  void skip_to(std::uint64_t offset, std::span<const ByteSource::Entrance> entrances);
  /// Treats an unfinished record as the end of the file and not as a torn tail. `offset()` then
  /// tells where to resume once the file has grown.
  void expect_growth() noexcept { growing_ = true; }

  [[nodiscard]] std::uint64_t offset() const noexcept { return offset_; }
  [[nodiscard]] const ByteSource& source() const noexcept { return source_; }
  ByteSource& source() noexcept { return source_; }

  /// If nothing was scanned since the last `select`, the source is still at that position.
  ByteSource take_source() && { return std::move(source_); }

 private:
  enum class Check : std::uint8_t { good, nothing, unfinished, bad_length, too_long, bad_payload };

  Scanned check_next();
  Scanned take_record() noexcept {
    const char* const record = &buffer_[begin_];
    const std::size_t size = record_size(record);
    skip(size);
    return {Scanned::What::record,
            offset_ - size,
            size,
            {record + record_header_size, size - record_overhead}};
  }
  /// Checks whether a valid record starts at the current position. Sets `length_`.
  Check check();
  bool fill(std::size_t bytes) { return end_ - begin_ >= bytes || read_until(bytes); }
  bool read_until(std::size_t bytes);
  void advance(std::size_t bytes) noexcept {
    begin_ += bytes;
    offset_ += bytes;
  }
  Scanned recover(Check problem);

  ByteSource source_;
  Crc32c crc32c_ = best_crc32c();
  std::vector<char> buffer_;
  /// The unread part of the buffer.
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  /// The size of the checked records at `begin_`.
  std::size_t sound_ = 0;
  std::uint64_t offset_ = 0;
  std::uint64_t length_ = 0;
  /// Whether the last read left no room in the buffer.
  bool filled_ = false;
  bool growing_ = false;
  bool told_of_damage_ = false;
};

}  // namespace ringscribe::detail
