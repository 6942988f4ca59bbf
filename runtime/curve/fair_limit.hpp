#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <vector>

namespace ringscribe::detail {

/// The most that each holder may keep for all to fit the budget. Only the largest must give
/// anything up, so a flood on one tag leaves the quiet ones their wait.
inline std::size_t fair_limit(std::vector<std::size_t> sizes, std::size_t budget) {
  if (std::reduce(sizes.begin(), sizes.end()) <= budget) {
    return budget;
  }
  std::ranges::sort(sizes);
  std::size_t left = sizes.size();
  for (auto size = sizes.begin(); *size <= budget / left; ++size, --left) {
    budget -= *size;
  }
  return budget / left;
}

}  // namespace ringscribe::detail
