#include "media/float_binning.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

#include "media/exponential_grid.hpp"

namespace ringscribe::detail {

#if defined(__x86_64__)
namespace {

// Values are counted in slots, which rise with a float's bits: the buckets of positive values, then
// those of negative ones in reverse, and one for the rest.
constexpr std::uint32_t zero_bucket = ExponentialGrid::side + 1;
constexpr std::uint32_t negative_zero_slot = exponential.edges.size();
constexpr std::uint32_t non_finite_slot = negative_zero_slot + zero_bucket + 1;

/// What is below a float's sign, its exponent and four bits of its fraction.
constexpr int low_bits = 19;
constexpr std::uint32_t low_mask = (1U << static_cast<unsigned>(low_bits)) - 1;

constexpr std::uint32_t float_sign = 0x8000'0000;
constexpr std::uint32_t float_exponent = 0x7F80'0000;

constexpr std::uint32_t slot_of(std::uint32_t bits) noexcept {
  if ((bits & float_exponent) == float_exponent) {
    return non_finite_slot;
  }
  const auto bucket = static_cast<std::uint32_t>(exponential.bucket(std::bit_cast<float>(bits)));
  return (bits & float_sign) != 0 ? negative_zero_slot + zero_bucket - bucket : bucket;
}

/// A float's slot is `(slot_table[high bits] + low bits) >> low_bits`. The floats with the same
/// high bits form a cell, which holds at most one edge. A cell's entry is its first slot, plus an
/// amount that makes the addition carry for the floats past that edge.
constexpr auto slot_table = [] {
  constexpr std::uint32_t cell_size = low_mask + 1;
  std::array<std::uint32_t, std::size_t{1} << (32U - low_bits)> cells{};
  for (std::uint32_t cell = 0; cell < cells.size(); ++cell) {
    cells[cell] = slot_of(cell * cell_size) * cell_size;
  }
  // The last edge is the greatest double, which no float reaches.
  for (std::size_t i = 0; i + 1 < exponential.edges.size(); ++i) {
    const auto edge = static_cast<float>(exponential.edges[i]);
    // The edge at zero lies between -0.0 and the next negative float.
    const std::uint32_t nearest = edge == 0 ? float_sign : std::bit_cast<std::uint32_t>(edge);
    const std::uint32_t first_past =
        slot_of(nearest) == slot_of(nearest + 1) ? nearest : nearest + 1;
    cells[first_past / cell_size] += (cell_size - (first_past % cell_size)) % cell_size;
  }
  return cells;
}();

// NOLINTBEGIN(portability-simd-intrinsics): other processors get the plain version

struct VectorMoments {
  __m256 min;
  __m256 max;
  __m256d sum;
  __m256d sum_squares;
};

[[gnu::target("avx2")]] inline void add_moments(VectorMoments& moments, __m256 values) noexcept {
  // A value less itself is NaN unless it is finite, and min and max pass over a NaN that comes
  // first.
  const __m256 zeros = _mm256_sub_ps(values, values);
  const __m256 finite_or_nan = _mm256_sub_ps(values, zeros);
  moments.min = _mm256_min_ps(finite_or_nan, moments.min);
  moments.max = _mm256_max_ps(finite_or_nan, moments.max);
  const __m256 finite = _mm256_and_ps(values, _mm256_cmp_ps(zeros, zeros, _CMP_ORD_Q));
  const __m256d low = _mm256_cvtps_pd(_mm256_castps256_ps128(finite));
  const __m256d high = _mm256_cvtps_pd(_mm256_extractf128_ps(finite, 1));
  moments.sum = _mm256_add_pd(moments.sum, _mm256_add_pd(low, high));
  moments.sum_squares = _mm256_add_pd(
      moments.sum_squares, _mm256_add_pd(_mm256_mul_pd(low, low), _mm256_mul_pd(high, high)));
}

/// `count` is a multiple of 8.
[[gnu::target("avx2")]] void bin_with_avx2(const char* floats, std::size_t count, Histogram& out) {
  const int* const table = reinterpret_cast<const int*>(slot_table.data());
  // Neighbours often share a slot, and an increment would wait for the one before. So there are
  // several sets of counters. A call has at most 2^28 floats, so none overflows.
  constexpr std::size_t sets = 4;
  std::vector<std::array<std::uint32_t, non_finite_slot + 1>> counters(sets);
  VectorMoments moments{_mm256_set1_ps(HUGE_VALF), _mm256_set1_ps(-HUGE_VALF), _mm256_setzero_pd(),
                        _mm256_setzero_pd()};
  alignas(32) std::array<std::uint32_t, 512> slots{};
  for (std::size_t first = 0; first < count; first += slots.size()) {
    const std::size_t size = std::min(slots.size(), count - first);
    for (std::size_t i = 0; i < size; i += 8) {
      const __m256i bits = _mm256_loadu_si256(
          reinterpret_cast<const __m256i*>(floats + ((first + i) * sizeof(float))));
      const __m256i cells =
          _mm256_i32gather_epi32(table, _mm256_srli_epi32(bits, low_bits), sizeof(int));
      const __m256i sums =
          _mm256_add_epi32(cells, _mm256_and_si256(bits, _mm256_set1_epi32(low_mask)));
      _mm256_store_si256(reinterpret_cast<__m256i*>(&slots[i]), _mm256_srli_epi32(sums, low_bits));
      add_moments(moments, _mm256_castsi256_ps(bits));
    }
    for (std::size_t i = 0; i < size; i += sets) {
      for (std::size_t set = 0; set < sets; ++set) {
        ++counters[set][slots[i + set]];
      }
    }
  }
  for (const auto& set : counters) {
    out.moments.non_finite += set[non_finite_slot];
    for (std::uint32_t slot = 0; slot < non_finite_slot; ++slot) {
      out.counts[slot < negative_zero_slot ? slot : negative_zero_slot + zero_bucket - slot] +=
          set[slot];
    }
  }
  for (int lane = 0; lane < 8; ++lane) {
    out.moments.min = std::min<double>(out.moments.min, moments.min[lane]);
    out.moments.max = std::max<double>(out.moments.max, moments.max[lane]);
  }
  for (int lane = 0; lane < 4; ++lane) {
    out.moments.sum += moments.sum[lane];
    out.moments.sum_squares += moments.sum_squares[lane];
  }
}

// NOLINTEND(portability-simd-intrinsics)

}  // namespace

std::size_t bin_floats_quickly(const char* floats, std::size_t count, Histogram& out) {
  // Below this, clearing and adding up the counters takes longer than they save.
  constexpr std::size_t fewest = 2048;
  if (count < fewest || !__builtin_cpu_supports("avx2")) {
    return 0;
  }
  bin_with_avx2(floats, count / 8 * 8, out);
  return count / 8 * 8;
}

#else

std::size_t bin_floats_quickly(const char* /*floats*/, std::size_t /*count*/, Histogram& /*out*/) {
  return 0;
}

#endif

}  // namespace ringscribe::detail
