#pragma once

// What warnings recommend. Each is a sentence. What follows its last colon is a line that works in
// the interface that opened the writer, where that is called `writer`.

#include <string>
#include <string_view>

#include "ringscribe/stats.hpp"

namespace ringscribe::detail {

struct WriterState;

/// How to say what the values of a scalar's step are to show.
std::string advice_on_reducing(const WriterState& writer, std::string_view tag);
/// How one thread can record the same steps for several tasks.
std::string advice_on_several_tasks(const WriterState& writer);
/// How workers can share a tag of a kind that is not folded.
std::string advice_on_sharing_media(const WriterState& writer, std::string_view tag, Kind kind);
/// How unrelated writers can share a run.
std::string advice_on_sharing_a_run(const WriterState& writer);
/// How to count the values that are not finite, when no curve can.
std::string advice_on_counting_non_finite(const WriterState& writer);

}  // namespace ringscribe::detail
