#include "curve/quantiles.hpp"

#include <bit>
#include <cmath>
#include <limits>

namespace ringscribe::detail {
namespace {

constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63U;
constexpr unsigned fraction_bits = 52;

/// A double's bits, changed so that they sort as the doubles do.
std::uint64_t to_sortable(double value) noexcept {
  const auto bits = std::bit_cast<std::uint64_t>(value);
  return (bits & sign_bit) != 0 ? ~bits : bits | sign_bit;
}

/// A value that stands for the cell with the given middle. The cells of zero and infinity are
/// exact.
double representative(std::uint64_t sortable) noexcept {
  const double sign = (sortable & sign_bit) != 0 ? 1 : -1;
  const auto middle = std::bit_cast<double>(sign > 0 ? sortable & ~sign_bit : ~sortable);
  if (std::isnan(middle)) {
    return sign * std::numeric_limits<double>::infinity();
  }
  return std::isnormal(middle) ? middle : 0;
}

}  // namespace

std::uint32_t Quantiles::cell_of(double value) noexcept {
  return static_cast<std::uint32_t>(to_sortable(value) >> (fraction_bits - cell_bits));
}

double Quantiles::lower_edge_of(std::uint32_t cell) noexcept {
  const std::uint64_t sortable = std::uint64_t{cell} << (fraction_bits - cell_bits);
  return std::bit_cast<double>((sortable & sign_bit) != 0 ? sortable & ~sign_bit : ~sortable);
}

void Quantiles::add(double value) { add_cell(cell_of(value), 1); }

void Quantiles::add_cell(std::uint32_t cell, std::uint64_t count) {
  octaves_[cell >> cell_bits][cell % (1U << cell_bits)] += count;
  count_ += count;
}

double Quantiles::at(double share) const {
  // Less a hair, so that rounding cannot push a whole rank up by one.
  const double rank = std::max(std::ceil(share * static_cast<double>(count_) * (1 - 1e-14)), 1.0);
  std::uint64_t seen = 0;
  for (const auto& [octave, counts] : octaves_) {
    for (std::uint64_t cell = 0; cell < counts.size(); ++cell) {
      seen += counts[cell];
      if (static_cast<double>(seen) >= rank) {
        return representative((octave << fraction_bits) |
                              (((2 * cell) + 1) << (fraction_bits - cell_bits - 1)));
      }
    }
  }
  return std::numeric_limits<double>::quiet_NaN();
}

}  // namespace ringscribe::detail
