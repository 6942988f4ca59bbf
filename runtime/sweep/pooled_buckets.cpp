#include "sweep/pooled_buckets.hpp"

#include <algorithm>
#include <stdexcept>

#include "base/utf8.hpp"
#include "curve/bucket_histogram.hpp"
#include "event.pb.h"
#include "sweep/direction.hpp"

namespace ringscribe::detail {
namespace {

Cell total_in(const FoundRun& run, const std::string& tag) {
  const std::string wanted = tag + "/total/histogram";
  TreeEvents events(run, {.skip_damage = true, .on_notice = ignore_notice});
  std::optional<Cell> total;
  while (const Event* const event = events.next()) {
    for (const EventValue& value : event->values) {
      if (wire::Value parsed;
          value.tag == wanted &&
          parsed.ParseFromArray(value.bytes.data(), static_cast<int>(value.bytes.size()))) {
        total = read_buckets(parsed.histogram());
      }
    }
  }
  if (!total) {
    throw std::invalid_argument("ringscribe: " + quote_path(run.directory.native()) +
                                " has no buckets of " + quote(tag) +
                                ", which are stored from version 0.3 on");
  }
  return *std::move(total);
}

}  // namespace

std::vector<PooledBuckets> pool_buckets(const TreeEvents& tree, const std::string& tag,
                                        const GroupBy& group_by, std::vector<std::string>& notes,
                                        const ReportHandler& on_report) {
  const auto is_mean = [](std::string_view one) { return one.ends_with("/total/mean"); };
  Sweep sweep = read_sweep(tree, {is_mean}, on_report);
  const std::string mean = tag + "/total/mean";
  std::vector<std::size_t> runs;
  NameSet others;
  for (const auto& [measure, its_runs] : runs_by_measure(sweep)) {
    others.emplace(distribution_of(measure.tag).value_or(""));
    runs.insert(runs.end(), its_runs.begin(),
                measure.tag == mean ? its_runs.end() : its_runs.begin());
  }
  if (runs.empty()) {
    throw std::invalid_argument("ringscribe: " + no_match_text("distribution", tag, others));
  }
  note_runs_without(sweep, mean);
  const GroupBy by_path =
      sweep.path_names.size() > 1 ? GroupBy({std::string(by_path_name)}) : std::nullopt;
  std::vector<PooledBuckets> pools;
  for (RunGroup& group :
       groups_of(sweep, runs, group_by ? checked_grouping(sweep, group_by) : by_path)) {
    PooledBuckets& pool = pools.emplace_back(PooledBuckets{std::move(group)});
    for (const std::size_t run : pool.group.runs) {
      for (const SweepCurve::Source& source : sweep.runs[run].curves.at(mean).sources) {
        pool.total.add(total_in(sweep.runs[source.run].found, tag));
      }
    }
  }
  notes = std::move(sweep.notes);
  return pools;
}

}  // namespace ringscribe::detail
