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

#if defined(__x86_64__)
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

std::string frame_record(std::string_view payload) {
  std::string record(payload.size() + record_overhead, '\0');
  payload.copy(begin_record(record.data(), payload.size()), payload.size());
  checksum_records(record);
  return record;
}

}  // namespace ringscribe::detail
