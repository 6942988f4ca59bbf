#pragma once

// TFRecord framing: a 64-bit length, its masked CRC32C, the payload, and the payload's masked CRC.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/bytes.hpp"

namespace ringscribe::detail {

inline constexpr std::size_t record_header_size = 12;
inline constexpr std::size_t record_overhead = record_header_size + 4;

constexpr std::uint32_t masked(std::uint32_t crc) noexcept {
  return std::rotr(crc, 15) + 0xA282EAD8U;
}

/// Writes a record's length, and returns where its payload goes.
inline char* begin_record(char* record, std::size_t payload_size) noexcept {
  store<std::uint64_t>(record, payload_size);
  return record + record_header_size;
}

/// The size, with framing, of a record that this process began or has checked.
inline std::size_t record_size(const char* record) noexcept {
  return load<std::uint64_t>(record) + record_overhead;
}

/// Fills in the checksums of back-to-back records. Doing a whole buffer at once lets the processor
/// work on several records in parallel, and avoids stalls on bytes that were only just stored.
void checksum_records(std::span<char> records) noexcept;

/// The size of the whole records at the start of `bytes` whose checksums are right. Checking many
/// in one loop lets the processor work on several in parallel.
std::size_t sound_records_size(std::string_view bytes) noexcept;

/// One complete record.
std::string frame_record(std::string_view payload);

}  // namespace ringscribe::detail
