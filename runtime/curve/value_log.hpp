// The events that make values durable before they are shown.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "curve/event_sink.hpp"
#include "curve/values.hpp"

namespace ringscribe::wire {
class Part;
}

namespace ringscribe::detail {

/// `series` is the tag's declaration, serialized.
void log_values(EventSink& sink, const std::string& series, const Batch& batch,
                std::uint64_t calls);

/// From the content of the field `values`. Returns false if no writer could have made it.
bool read_values(std::string_view bytes, std::string& series, Batch& batch);

void write_cell(std::int64_t position, const Cell& cell, wire::Part& out);
std::optional<Cell> read_cell(const wire::Part& part);

// For this process alone, and with nothing rounded.
std::string pack_block(const Block& block);
Block unpack_block(std::string_view bytes);

}  // namespace ringscribe::detail
