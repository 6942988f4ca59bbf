#include "storage/record_buffer.hpp"

#include <algorithm>

namespace ringscribe::detail {

void RecordBuffer::set_capacity(std::size_t capacity) {
  std::vector<char> bytes(capacity);
  std::copy_n(bytes_.begin(), size_, bytes.begin());
  bytes_.swap(bytes);
}

std::string_view RecordBuffer::finish() noexcept {
  checksum_records({bytes_.data(), size_});
  return {bytes_.data(), size_};
}

RecordBuffer::Progress RecordBuffer::progress(std::size_t bytes) const noexcept {
  if (bytes == size_) {
    return {.calls = calls_};
  }
  Progress progress;
  auto irregular = irregular_.begin();
  std::size_t offset = 0;
  while (offset + record_size(&bytes_[offset]) <= bytes) {
    const bool regular = irregular == irregular_.end() || irregular->offset != offset;
    progress.calls += regular ? 1 : (irregular++)->calls;
    offset += record_size(&bytes_[offset]);
  }
  progress.torn = offset != bytes;
  return progress;
}

void RecordBuffer::clear() noexcept {
  size_ = 0;
  calls_ = 0;
  irregular_.clear();
}

}  // namespace ringscribe::detail
