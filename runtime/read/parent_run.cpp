#include "read/parent_run.hpp"

#include "read/run_events.hpp"

namespace ringscribe::detail {

const std::vector<TimedRestart>& ParentRun::restarts(FileSystem& files) {
  std::call_once(read_, [&] {
    const NoticeHandler quietly = ignore_notice;
    for (RunEvents events(files, {"..", directory_}, false); events.next(quietly);) {
      if (const EventParser& parsed = events.parser();
          parsed.event.restart && !parsed.workers.derived) {
        restarts_.push_back({parsed.event.wall_time, parsed.event.step});
      }
    }
  });
  return restarts_;
}

}  // namespace ringscribe::detail
