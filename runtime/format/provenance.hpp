#pragma once

// What made a life of a run is a text for TensorBoard, whose metadata has the same facts for us.

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ringscribe/reader.hpp"

namespace ringscribe::wire {
class Value;
}

namespace ringscribe::detail {

/// Names and values.
using Facts = std::vector<std::pair<std::string, std::string>>;

/// When the life began follows it, so that each life has a tag of its own.
inline constexpr std::string_view provenance_prefix = "provenance/";

void set_provenance(wire::Value& value, const Facts& facts);
/// Absent for any other value. The facts are valid UTF-8.
std::optional<Facts> provenance_in(const EventValue& value);

/// Empty if there is none of that name.
std::string_view fact_named(const Facts& facts, std::string_view name);

}  // namespace ringscribe::detail
