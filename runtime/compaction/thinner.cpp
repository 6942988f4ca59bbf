#include "compaction/thinner.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

namespace ringscribe::detail {
namespace {

/// Past this, all steps of one sign share a bucket.
constexpr unsigned widest_shift = 63;

}  // namespace

const std::vector<Thinner::Sample>& Thinner::finish() {
  if (samples_.size() > limit_) {
    // A run that grows by a few points at a time is spared the most rounds by more room.
    const bool barely_over = finite_shift_ == 0 && samples_.size() <= limit_ + (limit_ / 4);
    thin();
    make_room(barely_over ? limit_ * 3 / 8 : limit_ / 2);
  }
  return samples_;
}

/// Points that were thinned before, and a few new ones, can fit the limit exactly. Then each later
/// round would have to thin them again. So this goes on while more than `fewest` would be left.
void Thinner::make_room(std::size_t fewest) {
  for (; finite_shift_ < widest_shift; keep_marked()) {
    ++finite_shift_;
    if (const Counts kept = mark(); kept.finite <= fewest + 2) {
      --finite_shift_;
      return;
    }
  }
}

void Thinner::thin() {
  drop_abandoned();
  for (Counts kept = mark();
       kept.finite + kept.other > limit_ && std::min(finite_shift_, other_shift_) < widest_shift;
       kept = mark()) {
    const bool others_first = kept.other > kept.finite && other_shift_ < widest_shift;
    ++(others_first || finite_shift_ == widest_shift ? other_shift_ : finite_shift_);
  }
  keep_marked();
}

/// If there are many climbs, their ends alone would fill the limit. So in all but the latest
/// climbs, this keeps only the points that TensorBoard's default loader shows, the tag's first,
/// lowest and highest points, and its first few points that are not finite.
void Thinner::drop_abandoned() {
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
  const auto mark_least = [this](double sign) {
    const auto least = std::ranges::min_element(samples_, {}, [sign](const Sample& sample) {
      return std::isfinite(sample.value) ? sign * sample.value : HUGE_VAL;
    });
    marked_[static_cast<std::size_t>(least - samples_.begin())] = 1;
  };
  marked_.front() = 1;
  mark_least(1);
  mark_least(-1);
  for (std::size_t i = 0, left = limit_ / 40; i < samples_.size() && left != 0; ++i) {
    if (marked_[i] == 0 && !std::isfinite(samples_[i].value)) {
      marked_[i] = 1;
      --left;
    }
  }
  keep_marked();
}

Thinner::Counts Thinner::mark() {
  marked_.assign(samples_.size(), 0);
  for (std::size_t first = 0, end = 1; first < samples_.size(); first = end++) {
    while (end < samples_.size() && samples_[end].step > samples_[end - 1].step) {
      ++end;
    }
    marked_[first] = marked_[end - 1] = 1;
    mark_climb(first, end, true);
    mark_climb(first, end, false);
  }
  Counts counts;
  for (std::size_t i = 0; i < samples_.size(); ++i) {
    (std::isfinite(samples_[i].value) ? counts.finite : counts.other) += marked_[i];
  }
  return counts;
}

void Thinner::mark_climb(std::size_t first, std::size_t end, bool finite) {
  const unsigned shift = finite ? finite_shift_ : other_shift_;
  std::optional<std::int64_t> bucket;
  // The points chosen in the current bucket. NaN cannot be compared, so it has a slot of its own.
  std::array<std::optional<std::size_t>, 3> chosen;
  auto& [lowest, highest, nan] = chosen;
  const auto close_bucket = [this, &chosen] {
    for (std::optional<std::size_t>& index : chosen) {
      if (index) {
        marked_[*index] = 1;
      }
      index.reset();
    }
  };
  for (std::size_t i = first; i < end; ++i) {
    const double value = samples_[i].value;
    if (std::isfinite(value) != finite) {
      continue;
    }
    if (const std::int64_t own = samples_[i].step >> shift;
        bucket != own) {  // NOLINT(*-signed-bitwise)
      close_bucket();
      bucket = own;
    }
    if (std::isnan(value)) {
      nan = nan.value_or(i);
    } else {
      lowest = !lowest || value < samples_[*lowest].value ? i : lowest;
      highest = !highest || value > samples_[*highest].value ? i : highest;
    }
  }
  close_bucket();
}

void Thinner::keep_marked() {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < samples_.size(); ++i) {
    samples_[kept] = samples_[i];
    kept += marked_[i];
  }
  samples_.resize(kept);
}

}  // namespace ringscribe::detail
