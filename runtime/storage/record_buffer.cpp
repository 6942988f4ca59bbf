#include "storage/record_buffer.hpp"

#include <algorithm>

namespace ringscribe::detail {

void RecordBuffer::set_capacity(std::size_t capacity) {
  std::vector<char> bytes(capacity);
  std::copy_n(bytes_.begin(), size_, bytes.begin());
  bytes_.swap(bytes);
}

std::string_view RecordBuffer::finish() noexcept {
  checksum_records({bytes_.data() + checked_, size_ - checked_});
  checked_ = size_;
  return {bytes_.data(), size_};
}

RecordBuffer RecordBuffer::after(std::size_t bytes) const {
  RecordBuffer rest;
  auto irregular = irregular_.begin();
  for (std::size_t offset = 0; offset < size_; offset += record_size(&bytes_[offset])) {
    while (irregular != irregular_.end() && irregular->end <= offset) {
      ++irregular;
    }
    const bool regular = irregular == irregular_.end() || offset < irregular->begin;
    const std::uint64_t calls = regular ? 1 : irregular->calls;
    if (const std::size_t size = record_size(&bytes_[offset]); offset + size > bytes) {
      if (rest.capacity() == 0) {
        rest.set_capacity(size_ - offset);
      }
      std::copy_n(&bytes_[offset + record_header_size], size - record_overhead,
                  rest.append(size - record_overhead, calls));
    }
  }
  return rest;
}

void RecordBuffer::clear() noexcept {
  size_ = checked_ = 0;
  calls_ = 0;
  irregular_.clear();
}

}  // namespace ringscribe::detail
