#pragma once

#include "encode/place.hpp"
#include "enqueue/writer_state.hpp"

namespace ringscribe::detail {

/// How a writer has ended, once all that can be written is.
Ending ending_of(const WriterState& writer);

}  // namespace ringscribe::detail
