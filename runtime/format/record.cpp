#include "format/record.hpp"

#include <array>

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

template <Crc32c Checksum, Crc32c PayloadChecksum = Checksum>
[[gnu::always_inline]] inline std::size_t sound_size_with(std::string_view bytes) noexcept {
  const char* record = bytes.data();
  for (std::size_t left = bytes.size(); left >= record_overhead;) {
    const auto length = load<std::uint64_t>(record);
    const char* const payload = record + record_header_size;
    if (length > left - record_overhead ||
        masked(Checksum({record, sizeof length})) != load<std::uint32_t>(record + sizeof length) ||
        masked(PayloadChecksum({payload, length})) != load<std::uint32_t>(payload + length)) {
      break;
    }
    record += length + record_overhead;
    left -= length + record_overhead;
  }
  return static_cast<std::size_t>(record - bytes.data());
}

#if defined(RINGSCRIBE_CRC_TARGET)
/// Entry k is the state that 8 - k zero bytes turn into a CRC's initial state.
constexpr auto states_before_zeros = [] {
  std::array<std::uint32_t, 8> states{};
  std::uint32_t state = 0xFFFFFFFF;
  for (std::size_t k = states.size(); k-- != 0;) {
    for (int bit = 0; bit < 8; ++bit) {
      const std::uint32_t top = state >> 31U;
      state = ((state ^ (top * castagnoli)) << 1U) | top;
    }
    states[k] = state;
  }
  return states;
}();

/// Pads the payload in front to whole words, so that there is no loop over its last bytes. The
/// padding is loaded from the record's header, and cleared.
[[RINGSCRIBE_CRC_TARGET]] inline std::uint32_t payload_crc32c(std::string_view payload) noexcept {
  if (payload.size() >= long_crc_bytes) [[unlikely]] {
    return instruction_crc32c(payload);
  }
  const std::size_t odd = payload.size() % 8;
  const char* word = payload.data() + odd;
  const std::uint64_t first = load<std::uint64_t>(word - 8) & ~(~std::uint64_t{0} >> (8 * odd));
  std::uint64_t crc = crc_of_8(states_before_zeros[odd], first);
  for (; word != payload.data() + payload.size(); word += 8) {
    crc = crc_of_8(crc, load<std::uint64_t>(word));
  }
  return ~static_cast<std::uint32_t>(crc);
}

[[RINGSCRIBE_CRC_TARGET, gnu::flatten]] std::size_t sound_size_by_instruction(
    std::string_view bytes) noexcept {
  return sound_size_with<instruction_crc32c, payload_crc32c>(bytes);
}

[[RINGSCRIBE_CRC_TARGET, gnu::flatten]] void checksum_by_instruction(
    std::span<char> records) noexcept {
  checksum_with<instruction_crc32c>(records);
}
#endif

}  // namespace

void checksum_records(std::span<char> records) noexcept {
#if defined(RINGSCRIBE_CRC_TARGET)
  if (best_crc32c() != portable_crc32c) {
    checksum_by_instruction(records);
    return;
  }
#endif
  checksum_with<portable_crc32c>(records);
}

std::size_t sound_records_size(std::string_view bytes) noexcept {
#if defined(RINGSCRIBE_CRC_TARGET)
  if (best_crc32c() != portable_crc32c) {
    return sound_size_by_instruction(bytes);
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
