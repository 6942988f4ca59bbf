#include "format/quick_scalar.hpp"

#include "base/crc32c.hpp"

namespace ringscribe::detail {
namespace {

bool has_quick_instructions() noexcept {
#if defined(__x86_64__)
  // Every processor with these counts leading zeros too. Zen 1 and 2 take hundreds of cycles
  // to deposit bits.
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
         __builtin_cpu_supports("pclmul") && !__builtin_cpu_is("amdfam17h") &&
         !__builtin_cpu_is("amdfam15h");
#else
  return false;
#endif
}

constexpr std::uint32_t crc_start = 0xFFFF'FFFF;

/// Those of a tag of one byte, and of the longest that is usable.
constexpr std::size_t least_tail = 12;
constexpr std::size_t greatest_tail = 64;

/// By the size of the tail, and then by that of the step less 1.
constexpr auto all_forms = [] {
  // The multiplication and its reduction add 33 to the power of x. So x^7 skips five bytes.
  std::array<std::uint32_t, greatest_tail + 1> skips{};
  skips[5] = 1U << 24U;
  for (std::size_t bytes = 6; bytes < skips.size(); ++bytes) {
    skips[bytes] = crc_after(skips[bytes - 1], 0);
  }
  std::array<std::array<QuickScalar::Form, 8>, greatest_tail + 1> forms{};
  for (std::size_t tail = least_tail; tail <= greatest_tail; ++tail) {
    for (std::size_t step_size = 1; step_size <= 8; ++step_size) {
      const std::uint64_t size = 10 + step_size + tail;
      std::uint32_t state = crc_after(crc_start, size);
      for (int zero = 1; zero < 8; ++zero) {
        state = crc_after(state, 0);
      }
      forms[tail][step_size - 1] = {size,
                                    std::uint64_t{0x0080'8080'8080'8080} >> (64 - (8 * step_size)),
                                    masked(~state), skips[tail + step_size - 8]};
    }
  }
  return forms;
}();

}  // namespace

QuickScalar::QuickScalar(const ScalarEntry& entry, std::string_view fields) noexcept {
  const EventHead head{0, 0, entry.size()};
  const std::size_t size = fields.size() + head.event_size();
  if (entry.exact() || size < least_tail || size > greatest_tail || !has_quick_instructions()) {
    return;
  }
  tail_size_ = static_cast<std::uint32_t>(size);
  entry.write(head.write(tail_.data() + fields.copy(tail_.data(), fields.size())), 0);
  for (std::size_t at = 0; at < size; ++at) {
    tail_checksum_ = crc_after(tail_checksum_, static_cast<std::uint8_t>(tail_[at]));
  }
  tail_checksum_ = ~tail_checksum_;
  after_first_key_ = crc_after(crc_start, EventHead::wall_time_key);
  forms_ = all_forms[size].data();
}

}  // namespace ringscribe::detail
