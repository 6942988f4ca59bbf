#include "output/ending.hpp"

#include <string>

#include "base/utf8.hpp"
#include "os/fatal_signals.hpp"
#include "os/process_end.hpp"

namespace ringscribe::detail {

Ending ending_of(const WriterState& writer, std::uint64_t lost_in_parts) {
  using How = Ending::How;
  for (const Failure* const failure : {&writer.life->failure, &process_failure()}) {
    if (const auto why = failure->why()) {
      return {How::failed, *why};
    }
  }
  // That is how a pool ends its workers when their work is done.
  if (const auto death = death_under_way();
      death && (!death->stopped_by_parent || writer.place.role != Place::Role::child)) {
    return {How::failed, std::string(death->signal)};
  }
  const Stats stats = writer.stats_of_life();
  const std::string of_all = " of " + count_text(stats.accepted + stats.dropped, "call");
  if (stats.written < stats.accepted) {
    return {How::failed, "lost " + std::to_string(stats.accepted - stats.written) + of_all};
  }
  if (lost_in_parts != 0) {
    return {How::failed, "its sub-runs lost " + count_text(lost_in_parts, "call")};
  }
  if (stats.dropped != 0) {
    return {How::incomplete, "dropped " + std::to_string(stats.dropped) + of_all};
  }
  return {How::finished};
}

}  // namespace ringscribe::detail
