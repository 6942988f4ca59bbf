#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "combine/outlet.hpp"
#include "encode/scalar_event.hpp"

namespace ringscribe::detail {

/// Writes how many workers took part in the job's points, whenever that changes. It goes by the
/// tags that have had the most workers, since a tag that only rank 0 records says nothing of the
/// others. Among those, reduced tags have the last word: a kill takes more of them than of plain
/// ones, and a missing worker changes their values most.
class WorkerCount {
 public:
  static constexpr std::string_view tag = "ringscribe/workers";

  struct Count {
    std::int64_t step = 0;
    double wall_time = 0;
    std::uint32_t workers = 0;
  };

  // These two take what the run has already, in the order of its files.
  void add_earlier(const Count& count) {
    discard_earlier_from(count.step);
    written_.push_back(count);
    must_write_ = false;
  }
  void discard_earlier_from(std::int64_t step) {
    // The default loader keeps these until the tag is written again.
    for (; !written_.empty() && written_.back().step >= step; written_.pop_back()) {
      must_write_ = true;
    }
  }

  /// For a point that was written. `most` is the most workers that its tag has had.
  void add(const Count& count, std::uint32_t most, bool reduced, bool rewritten) {
    if (most > most_) {
      most_ = most;
      fresh_.clear();
      reduced_workers_ = most;
    }
    if (most == most_) {
      if (rewritten) {
        discard_earlier_from(count.step);
      }
      Fresh& known = fresh_.try_emplace(count.step, Fresh{count, reduced}).first->second;
      if (std::pair(reduced, count.workers) > std::pair(known.reduced, known.count.workers)) {
        known = {count, reduced};
      }
    }
  }

  void write(CombinedEvents& out) {
    for (auto& [step, fresh] : std::exchange(fresh_, {})) {
      Count& count = fresh.count;
      if (fresh.reduced) {
        reduced_workers_ = count.workers;
      }
      count.workers = std::min(count.workers, reduced_workers_);
      const Count* const last = written_.empty() ? nullptr : &written_.back();
      if (last == nullptr ||
          (step > last->step && (must_write_ || count.workers != last->workers)) ||
          (step == last->step && count.workers > last->workers)) {
        const EventHead head{count.wall_time, step, entry_.size()};
        std::string event(head.event_size(), '\0');
        entry_.write(head.write(event.data()), count.workers);
        out.add(std::move(event), 1);
        add_earlier(count);
      }
    }
    // Enough for any rewind that is likely.
    if (written_.size() > 20'000) {
      written_.erase(written_.begin(), written_.end() - 10'000);
    }
  }

 private:
  struct Fresh {
    Count count;
    bool reduced;
  };

  ScalarEntry entry_{tag, false};
  std::vector<Count> written_;
  bool must_write_ = false;
  std::uint32_t most_ = 0;
  /// How many the latest reduced point had.
  std::uint32_t reduced_workers_ = 0;
  /// By step.
  std::map<std::int64_t, Fresh> fresh_;
};

}  // namespace ringscribe::detail
