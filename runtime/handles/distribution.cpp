#include "ringscribe/distribution.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "curve/point_writer.hpp"
#include "enqueue/admit.hpp"
#include "enqueue/payload.hpp"
#include "handles/fork_succession.hpp"
#include "media/elements.hpp"
#include "ringscribe/writer.hpp"

namespace ringscribe {
namespace {

detail::TagOptions tag_options_of(std::string_view tag, const DistributionOptions& options) {
  const auto require = [tag](bool holds, std::string_view problem) {
    if (!holds) {
      detail::refuse(Kind::distribution, tag, problem);
    }
  };
  require(options.interval.count() >= 0.001 && std::isfinite(options.interval.count()),
          "the interval must be at least 1 ms, and finite");
  require(options.expected_interval >= 0 && std::isfinite(options.expected_interval),
          "the expected interval must be finite, and not negative");
  require(options.quantiles.size() <= 100, "it takes at most 100 quantiles");
  require(
      std::ranges::all_of(options.quantiles, [](double share) { return share >= 0 && share <= 1; }),
      "quantiles go from 0 to 1, so the 99th percentile is 0.99");
  std::vector<double> quantiles = options.quantiles;
  for (double& share : quantiles) {
    share = std::abs(share);
  }
  std::ranges::sort(quantiles);
  quantiles.erase(std::ranges::unique(quantiles, {}, detail::quantile_name).begin(),
                  quantiles.end());
  return {.window = {.time = options.interval},
          .tallied = true,
          .quantiles = std::move(quantiles),
          .expected_interval = options.expected_interval};
}

detail::DistributionState& begin_distribution(detail::WriterState& writer, detail::Series& series) {
  if (auto* const known = series.distribution.load(std::memory_order_acquire)) {
    return *known;
  }
  detail::DistributionState& begun = writer.watch_list.distribution_of(series);
  writer.request(detail::Request::watch);
  return begun;
}

/// Where a thread's values go. All are null if they go nowhere.
struct Destination {
  [[nodiscard]] bool add(std::span<const double> values, std::uint64_t count) const {
    bool kept = true;
    const bool is_open =
        all->add(*own, values, count, [this, &kept](double value, std::uint64_t times) {
          detail::Slot slot{series->header, 0, static_cast<std::int64_t>(times),
                            std::bit_cast<std::uint64_t>(value)};
          slot.header.set_stamp_kind(detail::StampKind::given);
          slot.header.set_kind(detail::SlotKind::stray);
          kept &= detail::push_together(
              {writer, &detail::ThreadState::lane_to(*writer), series, slot}, std::array{slot});
        });
    return is_open && kept;
  }

  detail::Tallies* all = nullptr;
  detail::Tally* own = nullptr;
  detail::WriterState* writer = nullptr;
  detail::Series* series = nullptr;
};

Destination admit_values(detail::WriterHead* caller, detail::Series* given, std::uint32_t index) {
  detail::WriterState* const writer = detail::open_state(caller);
  if (writer == nullptr) {
    return {};
  }
  // In a forked child, the series that was given is the parent's.
  detail::Series& series = given->header.writer() == writer->id()
                               ? *given
                               : writer->series.declare(given->tag, given->kind, *given->options);
  const auto& all = begin_distribution(*writer, series).tallies;
  if (!detail::stepless_rules_agree(*caller, *writer, nullptr)) {
    all->note_kept_off();
    detail::count_skip(*writer, detail::ThreadState::lane_to(*writer), series);
    return {};
  }
  detail::ThreadState& thread = detail::ThreadState::get();
  thread.prepare_for_crash();
  return {all.get(), thread.tallies.find(index, all), writer, &series};
}

}  // namespace

Distribution Writer::distribution(std::string_view tag, const DistributionOptions& options) const {
  Distribution made;
  if (detail::WriterState* const state = detail::state_for_new_handle(head_.get())) {
    tag = detail::ThreadState::scoped(head_.get(), tag);
    made.series_ = &state->series.declare(tag, Kind::distribution, tag_options_of(tag, options));
    made.index_ = begin_distribution(*state, *made.series_).key.index;
    made.rule_flags_ = head_->inline_rule.flags;
    made.writer_ = head_;
  }
  return made;
}

bool Distribution::add_slowly(double value, std::uint64_t count) const {
  if (count > std::uint64_t{1} << 53U && series_ != nullptr) {
    detail::refuse(Kind::distribution, series_->tag, "a count goes from 0 to 2^53");
  }
  const Destination to = admit_values(writer_.get(), series_, index_);
  if (to.own == nullptr || count == 0) {
    return false;
  }
  to.all->note_call(*to.own, count == 1);
  return to.add({&value, 1}, count);
}

bool Distribution::add(const ArrayView& values) const {
  const Destination to = admit_values(writer_.get(), series_, index_);
  bool counted = to.own != nullptr && values.size() != 0;
  if (counted) {
    detail::check_repeats(values);
    to.all->note_call(*to.own, values.size() == 1);
    // A chunk at a time, so that an interval can end inside a long array.
    detail::for_each_chunk(
        values, [&](std::span<const double> chunk) { counted = counted && to.add(chunk, 1); });
  }
  return counted;
}

}  // namespace ringscribe
