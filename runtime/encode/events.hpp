#pragma once

// The parts of events that all kinds of summary share.

#include <string>
#include <string_view>

#include "event.pb.h"
#include "ringscribe/array_view.hpp"

namespace ringscribe::detail {

/// The serialized event that starts every file.
std::string file_version_event(double wall_time);

wire::Value& add_value(wire::Event& event, std::string_view tag);

/// Names the dashboard that shows `value`. Every value carries it, so each file stands alone.
void set_plugin(wire::Value& value, std::string_view name, std::string content = {});

/// Makes `value` a tensor of rank 0 that holds one string.
void set_string(wire::Value& value, std::string bytes);

/// Makes `value` a tensor with no elements yet.
wire::Tensor& set_tensor(wire::Value& value, wire::Tensor::Type type, const Dims& shape);

/// Makes `value` a copy of a contiguous array.
void set_tensor(wire::Value& value, const ArrayView& array);

}  // namespace ringscribe::detail
