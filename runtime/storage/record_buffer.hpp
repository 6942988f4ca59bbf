#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "format/record.hpp"

namespace ringscribe::detail {

/// Records on their way to a file, and how many calls each stands for.
class RecordBuffer {
 public:
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] std::size_t capacity() const noexcept { return bytes_.size(); }
  [[nodiscard]] std::uint64_t calls() const noexcept { return calls_; }

  /// Keeps the records. `capacity` must not be less than `size()`.
  void set_capacity(std::size_t capacity);

  /// Begins a record, which must fit, and returns where its payload goes.
  char* append(std::size_t payload_size, std::uint64_t calls) {
    if (calls != 1) [[unlikely]] {
      irregular_.push_back({size_, size_ + 1, calls});
    }
    char* const record = bytes_.data() + size_;
    size_ += payload_size + record_overhead;
    calls_ += calls;
    return begin_record(record, payload_size);
  }

  /// Where the next record would begin.
  char* end() noexcept { return bytes_.data() + size_; }
  /// Takes in records that the caller has put from there up to `until`, with their checksums. They
  /// stand for one call each, or all for none.
  void extend(const char* until, std::uint64_t calls) {
    if (calls == 0) {
      irregular_.push_back({size_, static_cast<std::size_t>(until - bytes_.data()), 0});
    }
    if (checked_ != size_) {
      finish();
    }
    checked_ = size_ = static_cast<std::size_t>(until - bytes_.data());
    calls_ += calls;
  }

  /// Fills in the checksums, and returns all records.
  std::string_view finish() noexcept;
  /// A copy, no larger than need be, of the records that do not end within the first `bytes` bytes.
  [[nodiscard]] RecordBuffer after(std::size_t bytes) const;
  [[nodiscard]] std::size_t first_record_size() const noexcept {
    return record_size(bytes_.data());
  }
  void clear() noexcept;

 private:
  /// The records that begin in a range, and stand for other than one call each.
  struct Irregular {
    std::size_t begin;
    std::size_t end;
    std::uint64_t calls;
  };

  std::vector<char> bytes_;
  std::size_t size_ = 0;
  /// The records before this have their checksums.
  std::size_t checked_ = 0;
  std::uint64_t calls_ = 0;
  std::vector<Irregular> irregular_;
};

}  // namespace ringscribe::detail
