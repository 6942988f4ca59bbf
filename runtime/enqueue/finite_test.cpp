#include "enqueue/finite_test.hpp"

namespace ringscribe::detail {
namespace {

[[gnu::always_inline]] inline std::uint64_t carries_in(const char* bytes, std::size_t words,
                                                       std::uint64_t signs,
                                                       std::uint64_t carry) noexcept {
  std::uint64_t any = 0;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < words; ++i) {
    any |= (load<std::uint64_t>(bytes + (i * sizeof any)) & ~signs) + carry;
  }
  return any;
}

#if defined(__x86_64__)
[[gnu::target("avx2")]] std::uint64_t carries_with_avx2(const char* bytes, std::size_t words,
                                                        std::uint64_t signs,
                                                        std::uint64_t carry) noexcept {
  return carries_in(bytes, words, signs, carry);
}
#endif

}  // namespace

std::uint64_t FiniteTest::carries_of(const char* bytes, std::size_t size, std::uint64_t signs,
                                     std::uint64_t carry) noexcept {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) {
    return carries_with_avx2(bytes, size / sizeof signs, signs, carry);
  }
#endif
  return carries_in(bytes, size / sizeof signs, signs, carry);
}

}  // namespace ringscribe::detail
