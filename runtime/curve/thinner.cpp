#include "curve/thinner.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <span>
#include <utility>

#include "curve/spikes.hpp"

namespace ringscribe::detail {
namespace {

using Sample = Thinner::Sample;

/// Past this, all steps of one sign share a range.
constexpr unsigned widest_shift = 63;
/// At most one point in this many is a spike. TensorBoard scales a chart to leave out one in 20.
constexpr std::size_t points_per_spike = 50;

bool is_finite(const Sample& sample) noexcept {
  return std::isfinite(sample.low) && std::isfinite(sample.high);
}

/// The least shift at which two steps share a range.
unsigned shift_joining(std::int64_t one, std::int64_t other) noexcept {
  return static_cast<unsigned>(
      std::bit_width(static_cast<std::uint64_t>(one) ^ static_cast<std::uint64_t>(other)));
}

/// One round of thinning.
class Round {
 public:
  /// One that is not the last keeps an eighth more, of extremes that may prove to be spikes once
  /// the ranges are wider.
  Round(std::vector<Sample>& samples, std::size_t limit, bool is_last)
      : samples_(samples), limit_(limit), is_last_(is_last) {}

  /// With `fill`, it uses all of the limit, by taking some points from narrower ranges. Returns the
  /// shift of the finite values, which is at least `least_shift`.
  unsigned thin(unsigned least_shift, bool fill) {
    drop_abandoned();
    find_climbs();
    const std::size_t spikes = limit_ / points_per_spike;
    const std::size_t room = limit_ - std::min(limit_, spikes + (2 * climbs_.size()));
    const Counts finite = count_ranges([](const Sample& one) { return is_finite(one); });
    // A NaN and each infinity have ranges of their own.
    const std::array<bool (*)(const Sample&), 3> others{
        [](const Sample& one) { return std::isnan(one.low); },
        [](const Sample& one) { return one.low == -HUGE_VALF; },
        [](const Sample& one) { return one.high == HUGE_VALF; }};
    Counts other{};
    for (const auto is_one : others) {
      std::ranges::transform(other, count_ranges(is_one), other.begin(), std::plus());
    }
    const unsigned other_shift =
        shift_for(other, std::max(room / 2, room - std::min(room, finite[0])));
    for (const auto is_one : others) {
      for_each_range(other_shift, is_one, [this](const Range& range) { mark(range.first); });
    }
    const std::size_t left = room - std::min(room, other[other_shift]);
    const unsigned shift = std::max(shift_for(finite, left), least_shift);
    const std::size_t found = std::min(mark_spikes(shift, is_last_ ? spikes : limit_ / 8), spikes);
    const std::size_t spare = left + spikes - found - std::min(left, finite[shift]);
    // Below the least shift, a range may have kept only an extreme, which is no sample.
    mark_samples(shift, spare, fill && shift > least_shift ? finite[shift - 1] - finite[shift] : 0);
    keep_marked();
    return shift;
  }

 private:
  /// The number of ranges at each shift.
  using Counts = std::array<std::size_t, widest_shift + 1>;
  /// Its members are indexes of samples.
  struct Range {
    std::size_t first;
    std::size_t pick;
    std::size_t lowest;
    std::size_t highest;
    Extremes extremes;
  };

  void mark(std::size_t index) { marked_[index] = 1; }

  void find_climbs() {
    marked_.assign(samples_.size(), 0);
    for (std::size_t first = 0, end = 1; first < samples_.size(); first = end++) {
      while (end < samples_.size() && samples_[end].step > samples_[end - 1].step) {
        ++end;
      }
      climbs_.emplace_back(first, end);
      marked_[first] = marked_[end - 1] = 1;
    }
  }

  template <class Accept>
  Counts count_ranges(Accept accepts) const {
    // How many neighbours first share a range at each shift.
    std::array<std::size_t, widest_shift + 2> joining{};
    std::size_t count = 0;
    for (const auto& [first, end] : climbs_) {
      const Sample* before = nullptr;
      for (const Sample& sample : std::span(samples_).subspan(first, end - first)) {
        if (accepts(sample)) {
          ++count;
          ++joining[before != nullptr ? shift_joining(before->step, sample.step)
                                      : widest_shift + 1];
          before = &sample;
        }
      }
    }
    Counts counts{};
    for (unsigned shift = 0; shift <= widest_shift; ++shift) {
      counts[shift] = count -= joining[shift];
    }
    return counts;
  }

  static unsigned shift_for(const Counts& counts, std::size_t most) {
    const auto* const found = std::find_if(counts.begin(), counts.end() - 1,
                                           [most](std::size_t count) { return count <= most; });
    return static_cast<unsigned>(found - counts.begin());
  }

  template <class Accept, class Take>
  void for_each_range(unsigned shift, Accept accepts, Take take) const {
    for (const auto& [first, end] : climbs_) {
      Range range{end, 0, 0, 0, {}};
      for (std::size_t i = first; i < end; ++i) {
        const Sample& sample = samples_[i];
        if (!accepts(sample)) {
          continue;
        }
        if (range.first != end && shift_joining(samples_[range.first].step, sample.step) > shift) {
          take(range);
          range.first = end;
        }
        range = range.first == end ? Range{i, i, i, i, {sample.low, sample.high}} : with(range, i);
      }
      if (range.first != end) {
        take(range);
      }
    }
  }

  [[nodiscard]] Range with(Range range, std::size_t index) const noexcept {
    const Sample& sample = samples_[index];
    const bool picked = Thinner::rank_of(sample.step) < Thinner::rank_of(samples_[range.pick].step);
    return {range.first,
            picked ? index : range.pick,
            sample.value < samples_[range.lowest].value ? index : range.lowest,
            sample.value > samples_[range.highest].value ? index : range.highest,
            {std::min(range.extremes.low, sample.low), std::max(range.extremes.high, sample.high)}};
  }

  /// Returns how many.
  std::size_t mark_spikes(unsigned shift, std::size_t most) {
    std::vector<Extremes> extremes;
    for_each_range(shift, is_finite, [&](const Range& range) {
      ranges_.push_back(range);
      extremes.push_back({range.extremes.low, range.extremes.high,
                          static_cast<float>(samples_[range.pick].value)});
    });
    std::vector<Spike> spikes =
        most != 0 ? find_spikes(extremes, is_last_ ? 1 : 0.2) : std::vector<Spike>();
    if (is_last_) {
      drop_common_spikes(spikes, extremes.size());
    }
    const auto index_of = [this](const Spike& spike) {
      return spike.is_high ? ranges_[spike.range].highest : ranges_[spike.range].lowest;
    };
    // An earlier round may have let that point go.
    std::erase_if(spikes, [&](const Spike& spike) {
      const Extremes& range = extremes[spike.range];
      return static_cast<float>(samples_[index_of(spike)].value) !=
             (spike.is_high ? range.high : range.low);
    });
    if (spikes.size() > most) {
      // Those that are about as far out as the first without room are sampled as points are.
      // Otherwise equal ones would all come from one end of the run.
      const auto below = [&](double score) {
        return std::find_if(spikes.begin() + 1, spikes.end(),
                            [score](const Spike& one) { return one.score < score; });
      };
      std::ranges::sort(
          below(2 * spikes[most].score), below(spikes[most].score / 2), {},
          [&](const Spike& one) { return Thinner::rank_of(samples_[index_of(one)].step); });
      spikes.resize(most);
    }
    for (const Spike& spike : spikes) {
      mark(index_of(spike));
    }
    return spikes.size();
  }

  /// Marks each range's sample. Of the `divisible` ones, whose halves both have points, `spare`
  /// evenly spread ones get a sample from each half.
  void mark_samples(unsigned shift, std::size_t spare, std::size_t divisible) {
    std::vector<Range> halves;
    if (spare != 0 && divisible != 0) {
      for_each_range(shift - 1, is_finite, [&](const Range& half) { halves.push_back(half); });
    }
    const auto stand_for = [this](const Range& range) {
      mark(range.pick);
      samples_[range.pick].low = range.extremes.low;
      samples_[range.pick].high = range.extremes.high;
    };
    std::size_t credit = 0;
    auto half = halves.begin();
    for (auto range = ranges_.begin(); range != ranges_.end(); ++range) {
      const bool has_two =
          halves.end() - half > 1 && (range + 1 == ranges_.end() || half[1].first < range[1].first);
      credit += has_two ? spare : 0;
      if (has_two && credit >= divisible) {
        credit -= divisible;
        std::for_each(half, half + 2, stand_for);
      } else {
        stand_for(*range);
      }
      half += std::min<std::ptrdiff_t>(has_two ? 2 : 1, halves.end() - half);
    }
  }

  /// If there are many climbs, their ends alone would fill the limit. So in all but the latest
  /// climbs, this keeps only the points that TensorBoard's default loader shows, the tag's first,
  /// lowest and highest points, and its first few points that are not finite.
  void drop_abandoned() {
    std::size_t climbs_left = std::max<std::size_t>(limit_ / 20, 1);
    std::int64_t least_later_step = samples_.back().step;
    marked_.assign(samples_.size(), 1);
    for (std::size_t i = samples_.size() - 1; i-- > 0;) {
      const std::int64_t step = samples_[i].step;
      climbs_left -= climbs_left != 0 && step >= samples_[i + 1].step ? 1U : 0U;
      marked_[i] = climbs_left != 0 || step < least_later_step ? 1 : 0;
      least_later_step = std::min(least_later_step, step);
    }
    if (climbs_left != 0) {
      return;
    }
    for (const double sign : {1, -1}) {
      const auto least = std::ranges::min_element(samples_, {}, [sign](const Sample& sample) {
        return is_finite(sample) ? sign * sample.value : HUGE_VAL;
      });
      mark(static_cast<std::size_t>(least - samples_.begin()));
    }
    mark(0);
    for (std::size_t i = 0, left = limit_ / 40; i < samples_.size() && left != 0; ++i) {
      if (marked_[i] == 0 && !is_finite(samples_[i])) {
        mark(i);
        --left;
      }
    }
    keep_marked();
  }

  void keep_marked() {
    std::size_t kept = 0;
    for (std::size_t i = 0; i < samples_.size(); ++i) {
      samples_[kept] = samples_[i];
      kept += marked_[i];
    }
    samples_.resize(kept);
  }

  std::vector<Sample>& samples_;
  std::size_t limit_;
  bool is_last_;
  std::vector<std::uint8_t> marked_;
  std::vector<std::pair<std::size_t, std::size_t>> climbs_;
  std::vector<Range> ranges_;
};

}  // namespace

Thinner::Thinner(std::size_t limit, std::vector<Sample> held, unsigned shift) noexcept
    : thinned_(shift != 0 || held.size() > limit),
      shift_(std::min(shift, widest_shift)),
      limit_(limit),
      samples_(std::move(held)) {}

void Thinner::keep(const Sample& sample) {
  const bool rises = sample.step > open_.last_step;
  if (std::exchange(has_passed_, false) && !rises) {
    samples_.push_back(passed_);
  }
  // Twice the limit stays, so that the last round can fill all of it.
  if (samples_.size() >= (4 * limit_) + 8) {
    shift_ = Round(samples_, 2 * limit_, false).thin(shift_, false);
    thinned_ = true;
  }
  samples_.push_back(sample);
  open_.last_step = sample.step;
  if (shift_ == 0) {
    open_.end = sample.step;
    return;
  }
  if (!rises || sample.step > open_.end) {
    const std::uint64_t within = (std::uint64_t{1} << shift_) - 1;
    open_ = {sample.step,
             static_cast<std::int64_t>(static_cast<std::uint64_t>(sample.step) | within),
             std::numeric_limits<std::uint64_t>::max(), HUGE_VALF, -HUGE_VALF};
  }
  if (is_finite(sample)) {
    open_.rank = std::min(open_.rank, rank_of(sample.step));
    // Not the extremes that it stands for, since the spike among those may be yet to come.
    open_.low = std::min(open_.low, static_cast<float>(sample.value));
    open_.high = std::max(open_.high, static_cast<float>(sample.value));
  }
}

bool Thinner::cut(std::int64_t step) {
  if (std::exchange(has_passed_, false)) {
    samples_.push_back(passed_);
  }
  const std::size_t before = samples_.size();
  samples_.erase(std::ranges::lower_bound(samples_, step, {}, &Sample::step), samples_.end());
  open_ = {};
  if (samples_.empty()) {
    shift_ = 0;
    thinned_ = false;
  }
  return !thinned_ || samples_.size() >= std::min(before * 9 / 10, limit_ * 3 / 4);
}

void Thinner::tidy() {
  if (samples_.size() > 2 * limit_) {
    shift_ = Round(samples_, 2 * limit_, false).thin(shift_, false);
    thinned_ = true;
  }
  samples_.shrink_to_fit();
}

std::vector<Sample> Thinner::held() const {
  std::vector<Sample> all = samples_;
  if (has_passed_) {
    all.push_back(passed_);
  }
  return all;
}

std::vector<Sample> Thinner::chosen(bool fill) const {
  std::vector<Sample> all = held();
  if (all.size() > limit_ || (shift_ != 0 && !all.empty())) {
    Round(all, limit_, true).thin(shift_, fill);
  }
  return all;
}

}  // namespace ringscribe::detail
