#pragma once

#include <atomic>
#include <cstdint>
#include <utility>
#include <vector>

namespace ringscribe::detail {

struct Series;

/// The tags of a row. The row itself is a series too, under a placeholder tag, so that it is
/// admitted and counted as any other.
struct RowMembers {
  explicit RowMembers(std::vector<Series*> all) : series(std::move(all)) {}

  static constexpr std::uint64_t anyone = ~std::uint64_t{0};

  const std::vector<Series*> series;
  /// The ring and the worker that all the series know as a user, or `anyone` once all are shared.
  /// Its release pairs with the acquire of the next call, whose slots then follow those notes.
  mutable std::atomic<std::uint64_t> noted{0};
};

}  // namespace ringscribe::detail
