#pragma once

#include "enqueue/writer_state.hpp"
#include "format/place.hpp"

namespace ringscribe::detail {

/// How a writer has ended, once all that can be written is.
Ending ending_of(const WriterState& writer, std::uint64_t lost_in_parts);

}  // namespace ringscribe::detail
