#pragma once

// The parts of events that all kinds of summary share.

#include <array>
#include <string>
#include <string_view>

#include "event.pb.h"
#include "ringscribe/array_view.hpp"

namespace ringscribe::detail {

/// In the order of `DType`.
inline constexpr std::array tensor_types{
    wire::Tensor::TYPE_FLOAT16, wire::Tensor::TYPE_BFLOAT16, wire::Tensor::TYPE_FLOAT32,
    wire::Tensor::TYPE_FLOAT64, wire::Tensor::TYPE_INT8,     wire::Tensor::TYPE_INT16,
    wire::Tensor::TYPE_INT32,   wire::Tensor::TYPE_INT64,    wire::Tensor::TYPE_UINT8,
    wire::Tensor::TYPE_UINT16,  wire::Tensor::TYPE_UINT32,   wire::Tensor::TYPE_UINT64,
    wire::Tensor::TYPE_BOOL};

// The writers that a file's first event can name. They are of one length, so that a preview that
// leaves out nothing has its records where a viewer of the original expects them.
inline constexpr std::string_view plain_writer = "ringscribe";
inline constexpr std::string_view preview_writer = "rs-preview";
/// Of an archive whose media were shed.
inline constexpr std::string_view no_media_writer = "rs-scalars";

/// The serialized event that starts every file.
std::string file_version_event(double wall_time, std::string_view writer = plain_writer);

/// The serialized events that tell viewers to discard a run's points from `step` on. There are two,
/// because TensorBoard's Python loader takes a run's first for its beginning, and purges nothing.
std::array<std::string, 2> restart_events(double wall_time, std::int64_t step);

wire::Value& add_value(wire::Event& event, std::string_view tag);

/// Names the dashboard that shows `value`. Every value carries it, so each file stands alone.
void set_plugin(wire::Value& value, std::string_view name, std::string content = {});

/// Makes `value` a tensor of rank 0 that holds one string.
void set_string(wire::Value& value, std::string bytes);

/// Makes `value` a scalar in the form of a tensor, as torch's `new_style` does.
void set_scalar_tensor(wire::Value& value, double number, bool as_double);
/// Makes `value` a tensor with no elements yet.
wire::Tensor& set_tensor(wire::Value& value, wire::Tensor::Type type, const Dims& shape);

/// Makes `value` a copy of a contiguous array.
void set_tensor(wire::Value& value, const ArrayView& array);

}  // namespace ringscribe::detail
