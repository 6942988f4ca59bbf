#include "enqueue/buckets.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "os/process.hpp"

namespace ringscribe::detail {
namespace {

std::uint16_t top_of(double value) noexcept {
  return static_cast<std::uint16_t>(std::bit_cast<std::uint64_t>(value) >> 52U);
}

/// A key is a value's sign, exponent and cell, times the size of a cell.
constexpr unsigned key_shift = 4;
static_assert(sizeof(BucketsHead::Cell) == 1U << key_shift);

/// The sum is not finite if a value is not, and the extremes then mean nothing.
struct Scan {
  double sum = std::numeric_limits<double>::quiet_NaN();
  double min = 0;
  double max = 0;
};

#if defined(__x86_64__)
// NOLINTBEGIN(portability-simd-intrinsics)

/// Takes a multiple of eight values. Their keys come in any order.
[[gnu::target("avx2")]] Scan scan_with_avx2(std::span<const double> values,
                                            std::uint32_t* keys) noexcept {
  struct Lanes {
    __m256d sum;
    __m256d min;
    __m256d max;
  };
  // Two sets, so that an operation need not wait for the one before.
  Lanes low{_mm256_setzero_pd(), _mm256_set1_pd(std::numeric_limits<double>::max()),
            _mm256_set1_pd(std::numeric_limits<double>::lowest())};
  Lanes high = low;
  for (std::size_t at = 0; at < values.size(); at += 8) {
    const __m256d first = _mm256_loadu_pd(&values[at]);
    const __m256d second = _mm256_loadu_pd(&values[at + 4]);
    low = {low.sum + first, _mm256_min_pd(low.min, first), _mm256_max_pd(low.max, first)};
    high = {high.sum + second, _mm256_min_pd(high.min, second), _mm256_max_pd(high.max, second)};
    const __m256 upper_halves =
        _mm256_shuffle_ps(_mm256_castpd_ps(first), _mm256_castpd_ps(second), 0xDD);
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(keys + at),
                        _mm256_slli_epi32(_mm256_srli_epi32(_mm256_castps_si256(upper_halves),
                                                            20 - BucketsHead::cell_bits),
                                          key_shift));
  }
  Scan all{0, low.min[0], low.max[0]};
  for (int lane = 0; lane < 4; ++lane) {
    all = {all.sum + (low.sum[lane] + high.sum[lane]),
           std::min({all.min, low.min[lane], high.min[lane]}),
           std::max({all.max, low.max[lane], high.max[lane]})};
  }
  return all;
}

// NOLINTEND(portability-simd-intrinsics)
#endif

/// Its sum is NaN if the processor has no quick way.
Scan scan([[maybe_unused]] std::span<const double> values,
          [[maybe_unused]] std::uint32_t* keys) noexcept {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) {
    return scan_with_avx2(values, keys);
  }
#endif
  return {};
}

}  // namespace

void Buckets::expect_every(double interval) noexcept {
  expected_interval_ = interval;
  corrected_from = interval > 0 ? std::nextafter(interval, HUGE_VAL) : corrected_from;
}

void Buckets::prepare() {
  constexpr std::size_t prepared_octaves = 64;
  tops_.reserve(prepared_octaves);
  storage_.resize(std::max(storage_.size(), (prepared_octaves + 1) * octave_cells));
  cells = storage_.data();
  is_prepared_ = true;
}

bool Buckets::need_octave(std::uint16_t top, const Help& help) {
  if (octaves[top] != 0) [[likely]] {
    return true;
  }
  if (storage_.size() < (tops_.size() + 2) * octave_cells) {
    if (is_prepared_) {
      return false;
    }
    const UninterruptedLock lock(help.growth);
    tops_.reserve(std::bit_ceil(tops_.size() + 1));
    storage_.resize((tops_.size() + 2) * octave_cells);
    cells = storage_.data();
  }
  tops_.push_back(top);
  octaves[top] = static_cast<std::uint16_t>(tops_.size());
  return true;
}

void Buckets::put(double least, double most, std::uint64_t count, const Help& help) {
  const double mean = least + ((most - least) / 2);
  if (!need_octave(top_of(most), help)) {
    help.take_stray(mean, count);
    return;
  }
  Cell& cell = cells[cell_of(most)];
  cell.count += count;
  cell.sum += mean * static_cast<double>(count);
  min = std::min(min, least);
  greatest_ = std::max(greatest_, most);
}

/// Those are the value less each multiple of the interval, while any is left. It takes a cell at
/// a time, however many they are.
void Buckets::add_omitted(double value, std::uint64_t count, const Help& help) {
  const double interval = expected_interval_;
  const double last = std::ceil(value / interval) - 1;
  if (last * static_cast<double>(count) >= 0x1p53) {
    return;
  }
  omitted_ += static_cast<std::uint64_t>(last) * count;
  for (std::uint64_t done = 0; static_cast<double>(done) < last;) {
    const auto first = static_cast<double>(done + 1);
    const double most = std::max(value - (first * interval), 0.0);
    constexpr unsigned within_cell = 52 - cell_bits;
    const auto edge =
        std::bit_cast<double>(std::bit_cast<std::uint64_t>(most) >> within_cell << within_cell);
    const double through = std::clamp(std::floor((value - edge) / interval), first, last);
    put(std::max(value - (through * interval), 0.0), most,
        (static_cast<std::uint64_t>(through) - done) * count, help);
    done = static_cast<std::uint64_t>(through);
  }
}

void Buckets::add_any(double value, std::uint64_t count, const Help& help) {
  if (!std::isfinite(value)) {
    non_finite_ += count;
  } else if (count != 1 || !add(value)) {
    put(value, value, count, help);
    if (expected_interval_ > 0 && value >= corrected_from) {
      add_omitted(value, count, help);
    }
  }
}

void Buckets::add_all(std::span<const double> values, const Help& help) {
  constexpr std::size_t fewest = 16;
  std::array<std::uint32_t, 1024> buffer;
  while (!values.empty()) {
    const std::size_t most = std::min(values.size(), buffer.size());
    const std::span part = values.first(most >= fewest ? most / 8 * 8 : most);
    values = values.subspan(part.size());
    const Scan found = most >= fewest ? scan(part, buffer.data()) : Scan();
    if (!std::isfinite(found.sum) || found.max >= corrected_from ||
        !count_keys({buffer.data(), part.size()}, found.min, found.max, help)) {
      for (const double value : part) {
        add_any(value, 1, help);
      }
      continue;
    }
    sum_of_arrays_ += found.sum;
    min = std::min(min, found.min);
    max = std::max(max, found.max);
  }
}

bool Buckets::count_keys(std::span<const std::uint32_t> keys, double least, double greatest,
                         const Help& help) {
  const auto top_in = [](std::uint32_t key) {
    return static_cast<std::uint16_t>(key >> key_shift >> cell_bits);
  };
  const auto [first, last] = std::minmax({top_of(least), top_of(greatest)});
  const bool is_narrow = (least > 0 || greatest < 0) && last - first < 64 && !is_prepared_;
  bool in_one_stretch = is_narrow;
  for (std::uint16_t top = first; is_narrow && top <= last; ++top) {
    if (!need_octave(top, help)) {
      return false;
    }
    in_one_stretch = in_one_stretch && octaves[top] - octaves[first] == top - first;
  }
  // Values of one sign and a modest range mostly have their cells so, and need no look-up.
  if (in_one_stretch) {
    // Where the cell of the key 0 would be. That leaves a load and an addition for each value.
    const auto origin = reinterpret_cast<std::uintptr_t>(cells + (octaves[first] * octave_cells)) -
                        (first * octave_cells * sizeof(Cell));
#pragma GCC unroll 8
    for (const std::uint32_t key : keys) {
      ++reinterpret_cast<Cell*>(origin + key)->count;  // NOLINT(performance-no-int-to-ptr)
    }
    return true;
  }
  if (!is_narrow && !std::ranges::all_of(
                        keys, [&](std::uint32_t key) { return need_octave(top_in(key), help); })) {
    return false;
  }
  for (const std::uint32_t key : keys) {
    ++cells[(octaves[top_in(key)] * octave_cells) + ((key >> key_shift) % octave_cells)].count;
  }
  return true;
}

void Buckets::move_to(Gathered& gathered) {
  auto& totals = gathered.totals;
  totals.non_finite += std::exchange(non_finite_, 0);
  totals.omitted += std::exchange(omitted_, 0);
  const std::uint64_t before = totals.count;
  for (std::size_t index = octave_cells; index < (tops_.size() + 1) * octave_cells; ++index) {
    if (storage_[index].count != 0) {
      const Cell cell = std::exchange(storage_[index], {});
      const std::uint64_t top = tops_[(index / octave_cells) - 1];
      const std::uint64_t bits = ((top << cell_bits) | (index % octave_cells)) << (52 - cell_bits);
      totals.buckets.add_cell(Quantiles::cell_of(std::bit_cast<double>(bits)), cell.count);
      totals.count += cell.count;
      gathered.sum += cell.sum;
    }
  }
  if (totals.count != before) {
    gathered.sum += std::exchange(sum_of_arrays_, 0);
    totals.min = std::min(totals.min, std::exchange(min, std::numeric_limits<double>::max()));
    constexpr double none = std::numeric_limits<double>::lowest();
    totals.max = std::max({totals.max, std::exchange(max, none), std::exchange(greatest_, none)});
  }
}

}  // namespace ringscribe::detail
