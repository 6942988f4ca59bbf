#include "enqueue/buckets.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "os/process.hpp"

namespace ringscribe::detail {
namespace {

struct SumAndRange {
  double sum;
  double min;
  double max;
};

/// The sum is not finite if a value is not, and the extremes then mean nothing.
template <std::size_t Width>
[[gnu::always_inline]] inline SumAndRange sum_and_range_by(std::span<const double> values) noexcept {
  // NOLINTNEXTLINE(modernize-use-using): GCC ignores a dependent size in an alias
  typedef double Lanes __attribute__((vector_size(Width * sizeof(double))));
  // Four sets of lanes, so that no operation waits for the one before.
  struct Set {
    Lanes sum;
    Lanes min;
    Lanes max;
  };
  const Set start{Lanes{}, Lanes{} + values[0], Lanes{} + values[0]};
  std::array sets{start, start, start, start};
  std::size_t at = 0;
  while (at + (sets.size() * Width) <= values.size()) {
#pragma GCC unroll 4
    for (Set& set : sets) {
      Lanes next;
      std::memcpy(&next, &values[at], sizeof next);
      set = {set.sum + next, set.min < next ? set.min : next, set.max > next ? set.max : next};
      at += Width;
    }
  }
  SumAndRange all{0, values[0], values[0]};
  const auto take = [&all](double sum, double min, double max) {
    all = {all.sum + sum, std::min(all.min, min), std::max(all.max, max)};
  };
  for (const Set& set : sets) {
    for (std::size_t lane = 0; lane < Width; ++lane) {
      take(set.sum[lane], set.min[lane], set.max[lane]);
    }
  }
  for (const double value : values.subspan(at)) {
    take(value, value, value);
  }
  return all;
}

#if defined(__x86_64__)
[[gnu::target("avx2")]] SumAndRange sum_and_range_with_avx2(std::span<const double> values) noexcept {
  return sum_and_range_by<4>(values);
}
#endif

SumAndRange sum_and_range(std::span<const double> values) noexcept {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) {
    return sum_and_range_with_avx2(values);
  }
#endif
  return sum_and_range_by<2>(values);
}

}  // namespace

void Buckets::add_octave(double value, std::mutex& growth) {
  const UninterruptedLock lock(growth);
  const auto top = static_cast<std::uint16_t>(std::bit_cast<std::uint64_t>(value) >> 52U);
  storage_.resize((tops_.size() + 2) * octave_cells);
  cells = storage_.data();
  tops_.push_back(top);
  octaves[top] = static_cast<std::uint16_t>(tops_.size());
}

void Buckets::add_any(double value, std::mutex& growth) {
  if (!std::isfinite(value)) {
    ++non_finite_;
  } else if (!add(value)) {
    add_octave(value, growth);
    add(value);
  }
}

void Buckets::add_all(std::span<const double> values, std::mutex& growth) {
  constexpr std::size_t fewest = 64;
  const bool quick = values.size() >= fewest && cells != nullptr;
  const SumAndRange found = quick ? sum_and_range(values) : SumAndRange();
  if (!quick || !std::isfinite(found.sum)) {
    for (const double value : values) {
      add_any(value, growth);
    }
    return;
  }
  Cell* const all = cells;
#pragma GCC unroll 4
  for (const double value : values) {
    ++all[cell_of(value)].count;
  }
  std::uint64_t strays = 0;
  for (Cell& cell : std::span(all, octave_cells)) {
    strays |= std::exchange(cell.count, 0);
  }
  if (strays != 0) [[unlikely]] {
    const std::size_t known_cells = storage_.size();
    for (const double value : values) {
      if (cell_of(value) < octave_cells) {
        add_octave(value, growth);
      }
      if (const std::size_t index = cell_of(value); index >= known_cells) {
        ++cells[index].count;
      }
    }
  }
  sum_of_arrays_ += found.sum;
  min = std::min(min, found.min);
  max = std::max(max, found.max);
}

void Buckets::move_to(Gathered& gathered) {
  WindowTotals& totals = gathered.totals;
  totals.non_finite += std::exchange(non_finite_, 0);
  const std::uint64_t before = totals.count;
  for (std::size_t index = octave_cells; index < (tops_.size() + 1) * octave_cells; ++index) {
    if (storage_[index].count != 0) {
      const Cell cell = std::exchange(storage_[index], {});
      const std::uint64_t top = tops_[(index / octave_cells) - 1];
      const std::uint64_t bits = ((top << cell_bits) | (index % octave_cells)) << (52 - cell_bits);
      totals.quantiles.add_cell(Quantiles::cell_of(std::bit_cast<double>(bits)), cell.count);
      totals.count += cell.count;
      gathered.sum += cell.sum;
    }
  }
  if (totals.count != before) {
    gathered.sum += std::exchange(sum_of_arrays_, 0);
    totals.min = std::min(totals.min, std::exchange(min, std::numeric_limits<double>::max()));
    totals.max = std::max(totals.max, std::exchange(max, std::numeric_limits<double>::lowest()));
  }
}

}  // namespace ringscribe::detail
