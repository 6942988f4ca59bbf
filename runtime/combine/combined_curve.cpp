#include "combine/combined_curve.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "encode/captions.hpp"
#include "encode/events.hpp"
#include "encode/kinds.hpp"
#include "order/encoded_media.hpp"
#include "order/pool.hpp"
#include "order/spread.hpp"
#include "workers.pb.h"

namespace ringscribe::detail {
namespace {

/// For a point whose key is not its step: a part of a window, or a rate.
class Keyed final : public Attachment {
 public:
  explicit Keyed(const wire::Part& part)
      : step(part.step()), totals{part.count(), part.sum(), part.min(), part.max()} {
    totals.began = part.began();
    totals.timed_count = part.timed_count();
    totals.non_finite = part.non_finite();
    for (int i = 0; i < part.cells_size(); ++i) {
      totals.quantiles.add_cell(part.cells(i), static_cast<std::uint64_t>(part.cell_counts(i)));
    }
    bytes_ = sizeof(Keyed) + totals.quantiles.bytes();
  }

  [[nodiscard]] std::size_t bytes() const noexcept override { return bytes_; }
  void pool_with(const Attachment& attachment) override {
    const auto& other = dynamic_cast<const Keyed&>(attachment);
    step = first_step(step, totals, other.step, other.totals);
    totals.add(other.totals);
  }

  std::int64_t step;
  WindowTotals totals;

 private:
  std::size_t bytes_ = 0;
};

/// What the merger does with the values of one key.
Reduce reduction_of(const TagOptions& options) noexcept {
  if (options.rate_interval > 0) {
    return Reduce::none;
  }
  if (options.only_windowed()) {
    return Reduce::sum;
  }
  return options.reduce != Reduce::none ? options.reduce : Reduce::mean;
}

}  // namespace

bool combine_alike(const Declaration& one, const Declaration& other) noexcept {
  return one.kind == other.kind && reduction_of(one.options) == reduction_of(other.options) &&
         one.options.only_windowed() == other.options.only_windowed() &&
         one.options.window == other.options.window && one.options.edges == other.options.edges &&
         one.options.tallied == other.options.tallied;
}

CombinedCurve::CombinedCurve(Declaration series, bool exact, Outlet& outlet, WorkerCount& count)
    : series_(std::move(series)),
      outlet_(outlet),
      count_(count),
      pooled_(options().pooled),
      writer_(outlet, series_, {}, exact),
      merger_(reduction_of(options()), 0, 0, [this](const Point& point) { take_released(point); }) {
  if (options().rate_interval > 0) {
    rates_.emplace(options().rate_interval, [this](const Point& point) { write(point); });
  }
}

bool CombinedCurve::takes(const Contributed& value) const noexcept {
  const TagOptions& own = options();
  if (value.series == nullptr ||
      (value.series->kind == Kind::scalar && value.series->options.undeclared())) {
    // A worker that has declared nothing follows those that have, if its values allow.
    return series_.kind == Kind::scalar && !own.only_windowed() && own.rate_interval == 0;
  }
  return combine_alike(*value.series, series_);
}

bool CombinedCurve::add(const Contributed& value, const Worker& worker) {
  // A distribution's count may not fit a point.
  const std::uint64_t values =
      value.part != nullptr && options().tallied == Tallied::no ? value.part->count() : 1;
  pooled_ =
      pooled_ || (value.series != nullptr && value.series->options.pooled && options().can_pool());
  Point point{.step = value.key(),
              .wall_time = value.wall_time,
              .origin = {.worker = worker.id},
              .calls = static_cast<std::uint32_t>(values),
              .workers = worker.first_at_key ? 1U : 0U};
  if (series_.kind == Kind::histogram) {
    point.attachment = histogram_of(value);
  } else if (rates_ || options().only_windowed()) {
    point.attachment = std::make_unique<Keyed>(*value.part);
  } else {
    set_number(point, value, worker.number);
  }
  if (merger_.add(point)) {
    return true;
  }
  if (rates_) {
    take_released(point);  // A rate holds until the next, so a late one is still of use.
  }
  return rates_.has_value();
}

void CombinedCurve::set_number(Point& point, const Contributed& value, std::int64_t number) const {
  const wire::Part* const part = value.part;
  const double least = part != nullptr ? part->min() : value.number;
  const double greatest = part != nullptr ? part->max() : value.number;
  point.weight = part != nullptr ? part->weight() : 1;
  point.value = part != nullptr ? part->sum() : value.number;
  if (reduction_of(options()) == Reduce::mean) {
    point.value /= point.weight;  // The merger multiplies it back.
  } else if (reduction_of(options()) != Reduce::sum) {
    point.value = reduction_of(options()) == Reduce::min ? least : greatest;
  }
  if (options().spread) {
    point.attachment = point.weight != 0 ? std::make_unique<Spread>(least, greatest, number)
                                         : std::make_unique<Spread>();
  } else if (pooled_) {
    point.attachment = std::make_unique<Pool>(
        WindowTotals{part != nullptr ? part->count() : 1, point.value, least, greatest},
        point.weight);
  }
}

std::unique_ptr<Attachment> CombinedCurve::histogram_of(const Contributed& value) const {
  const wire::Part& part = *value.part;
  auto histogram =
      std::make_unique<Histogram>(bin(std::vector<double>(), {.edges = options().edges}));
  histogram->moments = {part.min(), part.max(), part.weight(), part.sum(), part.sum_squares()};
  for (int i = 0; i < part.cells_size(); ++i) {
    if (part.cells(i) < histogram->counts.size()) {
      histogram->counts[part.cells(i)] = part.cell_counts(i);
    }
  }
  wire::Event event;
  event.set_wall_time(value.wall_time);
  event.set_step(value.step);
  set_caption(add_value(event, series_.tag), series_.caption, plugin_of(Kind::histogram),
              DataClass::tensor);
  return std::make_unique<EncodedMedia>(std::move(event), std::move(histogram));
}

void CombinedCurve::take_released(const Point& point) {
  if (!rates_ && !options().only_windowed()) {
    write(point);
    return;
  }
  const auto& keyed = dynamic_cast<const Keyed&>(*point.attachment);
  if (rates_) {
    rates_->add(point.origin.worker, keyed.totals.sum / static_cast<double>(keyed.totals.count),
                keyed.step, point.wall_time);
    return;
  }
  note_workers(point, keyed.step);
  writer_.window()->show(point, keyed.step, keyed.totals);
  writer_.window()->write(true);
  commit();
}

void CombinedCurve::write(const Point& point) {
  // That a worker has no episode at a step does not say that it is missing.
  if (!pooled_) {
    note_workers(point, point.step);
  }
  rates_ ? writer_.write(point) : writer_.write_reduced(point, false);
  commit();
}

void CombinedCurve::note_workers(const Point& point, std::int64_t step) {
  const std::uint32_t workers = std::max(point.workers, 1U);
  most_workers_ = std::max(most_workers_, workers);
  if (counts_.empty() || counts_.back().workers != workers) {
    counts_.push_back({step, point.wall_time, workers});
  }
}

void CombinedCurve::commit() {
  const std::optional<bool> passed = outlet_.commit();
  if (!passed) {
    return;
  }
  if (*passed) {
    for (const WorkerCount::Count& count : counts_) {
      count_.add(count, most_workers_, series_.options.reduce != Reduce::none,
                 outlet_.rewritten_from() && !std::exchange(told_of_rewrite_, true));
    }
  }
  counts_.clear();
}

void CombinedCurve::write_windows(double now, double wait) {
  if (WindowAggregator* const window = writer_.window()) {
    window->write_after(now, wait);
    commit();
  }
}

void CombinedCurve::write_all() {
  merger_.mark();
  merger_.release_marked();
  if (rates_) {
    rates_->end_round();
  }
  write_windows(0, -std::numeric_limits<double>::infinity());
}

bool CombinedCurve::busy() const noexcept {
  return merger_.busy() || (writer_.window() != nullptr && writer_.window()->busy());
}

}  // namespace ringscribe::detail
