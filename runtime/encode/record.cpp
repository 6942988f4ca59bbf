#include "encode/record.hpp"

#include "base/crc32c.hpp"

namespace ringscribe::detail {
namespace {

template <Crc32c Checksum>
[[gnu::always_inline]] inline void checksum_with(std::span<char> records) noexcept {
  const char* const end = records.data() + records.size();
  for (char* record = records.data(); record != end;) {
    const auto length = load<std::uint64_t>(record);
    char* const payload = store(record + sizeof length, masked(Checksum({record, sizeof length})));
    record = store(payload + length, masked(Checksum({payload, length})));
  }
}

template <Crc32c Checksum>
[[gnu::always_inline]] inline std::size_t sound_size_with(std::string_view bytes) noexcept {
  const char* record = bytes.data();
  for (std::size_t left = bytes.size(); left >= record_overhead;) {
    const auto length = load<std::uint64_t>(record);
    const char* const payload = record + record_header_size;
    if (length > left - record_overhead ||
        masked(Checksum({record, sizeof length})) != load<std::uint32_t>(record + sizeof length) ||
        masked(Checksum({payload, length})) != load<std::uint32_t>(payload + length)) {
      break;
    }
    record += length + record_overhead;
    left -= length + record_overhead;
  }
  return static_cast<std::size_t>(record - bytes.data());
}

#if defined(__x86_64__)
[[gnu::target("sse4.2"),
  gnu::flatten]] std::size_t sound_size_with_sse42(std::string_view bytes) noexcept {
  return sound_size_with<sse42_crc32c>(bytes);
}

[[gnu::target("sse4.2"), gnu::flatten]] void checksum_with_sse42(std::span<char> records) noexcept {
  checksum_with<sse42_crc32c>(records);
}
#endif

}  // namespace

void checksum_records(std::span<char> records) noexcept {
#if defined(__x86_64__)
  if (best_crc32c() != portable_crc32c) {
    checksum_with_sse42(records);
    return;
  }
#endif
  checksum_with<portable_crc32c>(records);
}

std::size_t sound_records_size(std::string_view bytes) noexcept {
#if defined(__x86_64__)
  if (best_crc32c() != portable_crc32c) {
    return sound_size_with_sse42(bytes);
  }
#endif
  return sound_size_with<portable_crc32c>(bytes);
}

std::string frame_record(std::string_view payload) {
  std::string record(payload.size() + record_overhead, '\0');
  payload.copy(begin_record(record.data(), payload.size()), payload.size());
  checksum_records(record);
  return record;
}

}  // namespace ringscribe::detail
