#pragma once

// What a tag's name says of it. `compare` and `watch` share this.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

namespace ringscribe::detail {

/// Whether lower values are better, if its words tell.
std::optional<bool> lowest_is_best(std::string_view tag);

/// Of a run's tags, the one with the least of these says most about it: a loss, then any other
/// whose direction is known, and then the shortest. With `of_training`, a tag of the training data
/// comes before its like, and otherwise one of held-out data does.
using Prominence = std::tuple<int, bool, std::size_t, std::string>;
Prominence prominence_of(std::string_view tag, bool of_training);

/// For `latency/total/p50`, returns `latency`.
std::optional<std::string_view> distribution_of(std::string_view tag);

}  // namespace ringscribe::detail
