#include "sweep/curve_merger.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <memory>
#include <set>
#include <stdexcept>
#include <utility>
#include <vector>

#include "base/utf8.hpp"
#include "format/tag_map.hpp"

namespace ringscribe::detail {
namespace {

/// Reads the runs side by side, and gives a tag's bin once every run that has the tag has passed
/// it. So memory holds only the bins by which one run is ahead of another, and nothing for a tag
/// that a run does not have.
class CurveMerger {
 public:
  CurveMerger(const Sweep& sweep, std::span<const std::size_t> runs, const Bins& bins)
      : sweep_(sweep) {
    for (const std::size_t run : runs) {
      for (const auto& [name, curve] : sweep.runs[run].curves) {
        const auto bin = bins.find(name);
        if (bin == bins.end()) {
          continue;
        }
        Tag& tag = tags_[name];
        tag.name = name;
        tag.bin = bin->second;
        for (const SweepCurve::Source& source : curve.sources) {
          Input& input = inputs_[source.run];
          input.curves[name] = {&tag, tag.fronts.insert(lowest), source.points,
                                curve.sources.size() > 1 ? std::optional(run) : std::nullopt};
          input.points += source.points;
        }
      }
    }
  }

  std::uint64_t merge(const MergedPointHandler& take, const ReportHandler& report) {
    // The run with the least share of its points read comes next.
    std::set<std::pair<double, std::size_t>> queue;
    for (const auto& [index, input] : inputs_) {
      queue.emplace(0, index);
    }
    while (!queue.empty()) {
      const std::size_t index = queue.extract(queue.begin()).value().second;
      Input& input = inputs_.at(index);
      if (!input.events) {
        open(sweep_.runs[index], input);
      }
      do {
        const std::uint64_t before = input.events->bytes_read();
        read_some(input);
        report({.bytes_read = input.events->bytes_read() - before});
        give_passed_bins(take);
      } while (!input.shares_a_tag && input.read != input.points);
      if (input.read == input.points) {
        inputs_.erase(index);
      } else {
        queue.emplace(static_cast<double>(input.read) / static_cast<double>(input.points), index);
      }
    }
    return shared_;
  }

 private:
  static constexpr std::int64_t lowest = std::numeric_limits<std::int64_t>::min();

  struct Waiting {
    MergedPoint point;
    /// By run, the values of its ranks.
    std::map<std::size_t, RunStatistics> jobs;
  };

  struct Tag {
    std::string name;
    std::int64_t bin = 1;
    /// The bin that each unfinished curve has reached.
    std::multiset<std::int64_t> fronts;
    std::map<std::int64_t, Waiting> waiting;
  };

  /// One run's part of a tag, and its open bin.
  struct Part {
    Tag* tag = nullptr;
    std::multiset<std::int64_t>::iterator front = {};
    std::uint64_t unread = 0;
    /// Set for a rank, to the run that it counts for.
    std::optional<std::size_t> job = {};
    bool idle = true;
    bool moved = false;
    std::int64_t step = lowest;
    double wall_time = 0;
    double sum = 0;
    std::uint64_t count = 0;
  };

  struct Input {
    TagMap<Part> curves;
    std::uint64_t points = 0;
    std::uint64_t read = 0;
    bool shares_a_tag = false;
    std::unique_ptr<TreeEvents> events;
    /// The latest notice of damage, which may be why points are missing.
    std::string failure;
  };

  static void open(const SweepRun& run, Input& input) {
    input.shares_a_tag = std::ranges::any_of(
        input.curves, [](const auto& curve) { return curve.second.tag->fronts.size() > 1; });
    ReadOptions options{.skip_damage = true, .apply_restarts = run.goes_back};
    options.on_notice = [&input](const ReadNotice& notice) {
      if (notice.cause == ReadNotice::Cause::damage) {
        input.failure = ": " + notice.message;
      }
    };
    input.events = std::make_unique<TreeEvents>(run.found, std::move(options));
  }

  void read_some(Input& input) {
    constexpr int events_at_a_time = 256;
    for (int events = 0; events < events_at_a_time && input.read != input.points; ++events) {
      const Event* const event = input.events->next();
      if (event == nullptr) {
        throw std::runtime_error(
            "the merge is incomplete: " + quote_path(input.events->run().directory.native()) +
            " could not be read a second time as it was the first" + input.failure);
      }
      for (const EventValue& value : event->values) {
        if (const auto found = input.curves.find(value.tag); value.kind == Kind::scalar &&
                                                             found != input.curves.end() &&
                                                             found->second.unread != 0) {
          const EventParser& parsed = input.events->parsed();
          add(found->second, *event, parsed.values_behind(value), parsed.workers.idle);
          ++input.read;
        }
      }
    }
  }

  void add(Part& part, const Event& event, const PointValues& values, bool idle) {
    if (const std::int64_t step = start_of_bin(event.step, part.tag->bin); step != part.step) {
      close_bin(part);
      part.step = step;
    }
    shared_ += part.count != 0 && part.tag->bin == 1 ? 1 : 0;
    part.sum += values.mean * static_cast<double>(values.count);
    part.count += values.count;
    part.idle = part.idle && idle;
    if (std::isfinite(event.wall_time)) {
      part.wall_time = std::max(part.wall_time, event.wall_time);
    }
    if (--part.unread == 0) {
      close_bin(part);
    }
    if (!std::exchange(part.moved, true)) {
      moved_.push_back(&part);
    }
  }

  static std::int64_t start_of_bin(std::int64_t step, std::int64_t bin) noexcept {
    const std::int64_t rest = step % bin;
    const std::int64_t into = rest < 0 ? rest + bin : rest;
    return step < lowest + into ? lowest : step - into;
  }

  static void close_bin(Part& part) {
    if (part.count != 0) {
      auto& [point, jobs] = part.tag->waiting[part.step];
      point.idle = std::exchange(part.idle, true) && point.idle;
      point.step = part.step;
      point.wall_time = std::max(point.wall_time, std::exchange(part.wall_time, 0));
      (part.job ? jobs[*part.job] : point.runs)
          .add(std::exchange(part.sum, 0) / static_cast<double>(part.count));
      part.count = 0;
    }
  }

  void give_passed_bins(const MergedPointHandler& take) {
    for (Part* const part : moved_) {
      Tag& tag = *part->tag;
      part->moved = false;
      tag.fronts.erase(part->front);
      if (part->unread != 0) {
        part->front = tag.fronts.insert(part->step);
      }
      while (!tag.waiting.empty() &&
             (tag.fronts.empty() || tag.waiting.begin()->first < *tag.fronts.begin())) {
        auto& [point, jobs] = tag.waiting.begin()->second;
        for (const auto& [job, ranks] : jobs) {
          point.runs.add(ranks.mean());
        }
        take(tag.name, point);
        tag.waiting.erase(tag.waiting.begin());
      }
    }
    moved_.clear();
  }

  const Sweep& sweep_;
  TagMap<Tag> tags_;
  /// By the index of the run in the sweep.
  std::map<std::size_t, Input> inputs_;
  std::vector<Part*> moved_;
  std::uint64_t shared_ = 0;
};

}  // namespace

std::uint64_t merge_curves(const Sweep& sweep, std::span<const std::size_t> runs, const Bins& bins,
                           const MergedPointHandler& take, const ReportHandler& report) {
  return CurveMerger(sweep, runs, bins).merge(take, report);
}

}  // namespace ringscribe::detail
