#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <utility>
#include <vector>

#include "base/crc32c.hpp"
#include "read/byte_source.hpp"

namespace ringscribe::detail {

/// What a scanner found next.
struct Scanned {
  enum class What : std::uint8_t { record, end, torn_tail, damage };

  What what = What::end;
  std::uint64_t offset = 0;
  /// With its framing, for a record. For the others, what was passed over.
  std::uint64_t size = 0;
  /// A record's payload, until the scanner is used again; or what is wrong.
  std::string_view bytes = {};
};

/// Splits bytes into records and checks them. Its buffer grows only as bytes really arrive.
class RecordScanner {
 public:
  explicit RecordScanner(ByteSource source) : source_(std::move(source)) {}

  /// After damage it stands at the next good record.
  Scanned next();
  /// Starts again, as `ByteSource::select`.
  void select(std::uint64_t begin, std::uint64_t end = std::numeric_limits<std::uint64_t>::max());
  /// Makes an unfinished record the end, so that `offset()` is where to go on once there is more.
  void expect_growth() noexcept { growing_ = true; }

  [[nodiscard]] std::uint64_t offset() const noexcept { return offset_; }
  [[nodiscard]] const ByteSource& source() const noexcept { return source_; }

  /// It is where the last `select` left it, if nothing has been scanned since.
  ByteSource take_source() && { return std::move(source_); }

 private:
  enum class Check : std::uint8_t { good, nothing, unfinished, bad_length, too_long, bad_payload };

  /// Of the record that may start here. Sets `length_`.
  Check check();
  bool fill(std::size_t bytes) { return end_ - begin_ >= bytes || read_until(bytes); }
  bool read_until(std::size_t bytes);
  void advance(std::size_t bytes) noexcept;
  Scanned recover(Check problem);

  ByteSource source_;
  Crc32c crc32c_ = best_crc32c();
  std::vector<char> buffer_;
  /// The unread part of the buffer.
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::uint64_t offset_ = 0;
  std::uint64_t length_ = 0;
  /// Whether the last read left no room in the buffer.
  bool filled_ = false;
  bool growing_ = false;
  bool told_of_damage_ = false;
};

}  // namespace ringscribe::detail
