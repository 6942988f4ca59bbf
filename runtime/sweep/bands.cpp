#include "sweep/bands.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "curve/thinner.hpp"

namespace ringscribe::detail {
namespace {

/// Fills a band, whose points are chosen by their means.
class BandThinner {
 public:
  BandThinner(Band& band, std::size_t limit) : band_(&band), thinner_(limit) {}

  void add(const MergedPoint& point) {
    ++band_->all;
    band_->partial += point.runs.count() != band_->group.runs.size() ? 1U : 0U;
    band_->non_finite += std::isfinite(point.runs.mean()) ? 0U : 1U;
    band_->points.push_back(point);
    thinner_.add(Thinner::Sample::of(0, point.step, point.runs.mean()));
    if (band_->points.size() > 4 * thinner_.held_count()) {
      keep(thinner_.held());
    }
  }
  void finish() { keep(thinner_.chosen()); }

 private:
  void keep(const std::vector<Thinner::Sample>& samples) {
    std::erase_if(band_->points, [&samples](const MergedPoint& point) {
      return !std::ranges::binary_search(samples, point.step, {}, &Thinner::Sample::step);
    });
  }

  Band* band_;
  Thinner thinner_;
};

}  // namespace

std::vector<Band> read_bands(Sweep& sweep, const BandRequest& request,
                             const ReportHandler& report) {
  std::vector<Band> bands;
  const GroupBy group_by = checked_grouping(sweep, request.group_by);
  for (const auto& [measure, runs] : runs_by_measure(sweep)) {
    note_runs_without(sweep, measure.tag);
    for (RunGroup& group : groups_of(sweep, runs, group_by)) {
      const std::int64_t bin =
          request.bin != 0 ? request.bin : usual_bin(sweep, measure.tag, group.runs);
      bands.push_back({measure, std::move(group), bin});
    }
  }
  std::map<std::vector<std::size_t>, std::vector<Band*>> by_runs;
  for (Band& band : bands) {
    by_runs[band.group.runs].push_back(&band);
  }
  for (const auto& [runs, its_bands] : by_runs) {
    Bins bins;
    TagMap<BandThinner> thinners;
    for (Band* const band : its_bands) {
      bins[band->tag] = band->bin;
      thinners.try_emplace(band->tag, *band, request.most_points);
    }
    const auto take = [&](const std::string& tag, const MergedPoint& point) {
      if (request.steps.holds(point.step)) {
        thinners.at(tag).add(point);
      }
    };
    merge_curves(sweep, runs, bins, take, report);
    for (auto& [tag, thinner] : thinners) {
      thinner.finish();
    }
  }
  return bands;
}

}  // namespace ringscribe::detail
