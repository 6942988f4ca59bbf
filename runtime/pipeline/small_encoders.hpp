#pragma once

// The encoders of the kinds that may come as cargo. Their payloads use them too.

#include "enqueue/cargo.hpp"
#include "enqueue/payload.hpp"
#include "enqueue/series_table.hpp"

namespace ringscribe::detail {

/// torch writes a tensor of rank 1, and TensorFlow one of rank 0.
void encode_text(Encoding& job, bool as_list);
/// Bins the first array. A reduced series has edges of its own.
void encode_histogram(Encoding& job, const Series& series, const HistogramOptions& options);
void add_histogram(Encoding& job, const Series& series, Histogram histogram);

/// The same call as a payload that is charged to no budget. It views the cargo, unless it `owns` a
/// copy.
std::unique_ptr<Payload> payload_of_cargo(const Slot& slot, const Series& series, bool owns);

}  // namespace ringscribe::detail
