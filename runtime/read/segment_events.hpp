#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <string_view>
#include <utility>

#include "format/event_parser.hpp"
#include "format/plain_scalars.hpp"
#include "format/record.hpp"
#include "layout/run_index.hpp"
#include "ringscribe/reader.hpp"

namespace ringscribe::detail {

using NoticeHandler = std::function<void(const ReadNotice&)>;

/// Parses the next good record into `parser`, and returns whether there was one. If `on_notice`
/// throws, calling this again goes on after the damage.
bool next_event(OpenSegment& segment, EventParser& parser, const NoticeHandler& on_notice);

/// A quicker way to go on after `next_event`. It calls `take` with each event that comes next, for
/// as long as they are `PlainScalars` and have been checked already, and begin before the offset
/// `until`. Returns their number.
template <class Take>
std::size_t take_plain_scalars(OpenSegment& segment, Take take,
                               std::uint64_t until = std::numeric_limits<std::uint64_t>::max()) {
  const std::string_view records = segment.scanner.sound_records();
  const std::uint64_t start = segment.scanner.offset();
  const std::uint64_t end = std::min<std::uint64_t>(records.size(), until - std::min(until, start));
  std::size_t count = 0;
  std::size_t at = 0;
  for (PlainScalars scalars; at < end; ++count) {
    const std::size_t size = record_size(&records[at]);
    if (!scalars.match({&records[at + record_header_size], size - record_overhead})) {
      break;
    }
    scalars.offset = start + at;
    take(std::as_const(scalars));
    at += size;
  }
  segment.scanner.skip(at);
  return count;
}

/// Tells `on_notice` if what was opened for the segment `name` is not all that was written.
void tell_if_incomplete(const OpenSegment& segment, const std::string& name,
                        const NoticeHandler& on_notice);

inline void ignore_notice(const ReadNotice& /*notice*/) {}

}  // namespace ringscribe::detail
