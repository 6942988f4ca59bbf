#include "output/loss_notes.hpp"

#include <algorithm>
#include <utility>

#include "format/scalar_event.hpp"

namespace ringscribe::detail {

void LossNotes::write(EventSink& sink, const Stats& stats, std::uint64_t failed_closes,
                      std::int64_t step, double wall_time) {
  // Lost notes are repeated only along with other calls. Alone, they would make a new file at each
  // flush for as long as an outage lasts.
  const bool news = std::exchange(written_, stats.written) != stats.written ||
                    stats.failed != failed_ || stats.dropped != dropped_;
  if (news && std::exchange(failed_closes_, failed_closes) != failed_closes) {
    dropped_ = failed_ = 0;
  }
  const auto note = [&](const char* tag, std::uint64_t& noted, std::uint64_t total) {
    if (std::exchange(noted, total) != total) {
      least_step_ = std::max(least_step_, step);
      const ScalarEntry entry(tag, false);
      const EventHead head{wall_time, least_step_, entry.size()};
      entry.write(head.write(sink.append(head.event_size(), 0)), static_cast<double>(total));
    }
  };
  note("ringscribe/dropped", dropped_, stats.dropped);
  note("ringscribe/failed", failed_, stats.failed);
}

}  // namespace ringscribe::detail
