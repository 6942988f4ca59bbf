#include "order/shares.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "order/encoded_media.hpp"
#include "order/pool.hpp"
#include "os/clock.hpp"
#include "workers.pb.h"

namespace ringscribe::detail {
namespace {

/// `WorkerFields.derived`, serialized.
constexpr std::string_view derived_field = "\xD8\x3E\x01";
constexpr std::size_t most_parts = 1024;
/// About what it costs to keep an event, besides its bytes.
constexpr std::size_t cost_of_waiting = 64;

void write_histogram_part(const Histogram& histogram, wire::Part& out) {
  out.set_count(1);
  out.set_weight(histogram.moments.count);
  out.set_sum(histogram.moments.sum);
  out.set_sum_squares(histogram.moments.sum_squares);
  out.set_min(histogram.moments.min);
  out.set_max(histogram.moments.max);
  for (std::uint32_t bucket = 0; bucket < histogram.counts.size(); ++bucket) {
    if (histogram.counts[bucket] != 0) {
      out.add_cells(bucket);
      out.add_cell_counts(histogram.counts[bucket]);
    }
  }
}

}  // namespace

Share::Share(Shares& all, Declaration series) : all_(all), series_(std::move(series)) {}

void Share::add(const Point& point, std::int64_t open_from) {
  open_from_ = open_from;
  const EncodedMedia* const media = point.media();
  if (media == nullptr) {
    add_number(point);
  } else if (media->histogram() != nullptr) {
    wire::Contribution contribution;
    wire::Part& part = *contribution.add_parts();
    part.set_step(point.step);
    part.set_wall_time(point.wall_time);
    write_histogram_part(*media->histogram(), part);
    write(contribution);
  }
}

void Share::add_window(const Point& point, const WindowTotals& totals) {
  reduce_into(part_for(point), {0, point.step, point.wall_time, 0, totals});
}

void Share::start_pooling() {
  write_parts();
  series_.options.reduce = Reduce::mean;
  series_.options.pooled = true;
}

Share::Part& Share::part_for(const Point& point) {
  const std::int64_t key = series_.options.key_of(point.step, point.wall_time);
  if (parts_.empty() || parts_.back().key != key) {
    if (parts_.size() == most_parts) {
      write_parts();
    }
    parts_.push_back({key, point.step, point.wall_time});
    list();
  }
  return parts_.back();
}

void Share::add_number(const Point& point) {
  const TagOptions& options = series_.options;
  Part& part = part_for(point);
  if (options.only_windowed()) {
    part.step = part.totals.count != 0 ? std::min(part.step, point.step) : point.step;
    part.wall_time = std::max(part.wall_time, point.wall_time);
    part.totals.add(point.value, options.window.percentiles);
    return;
  }
  const bool weighted = options.reduce == Reduce::none || options.reduce == Reduce::mean;
  Part one{0, point.step, point.wall_time, weighted ? point.weight : 1, {.count = 1}};
  if (const Pool* const pool = point.pool()) {
    one.totals = pool->totals;
    one.totals.sum = one.weight != 0 ? point.value * one.weight : 0;
  } else if (one.weight != 0) {
    one.totals.sum = point.value * one.weight;
    one.totals.min = one.totals.max = point.value;
  }
  reduce_into(part, one);
}

void Share::reduce_into(Part& into, const Part& other) const {
  into.step = first_step(into.step, into.totals, other.step, other.totals);
  into.wall_time = std::max(into.wall_time, other.wall_time);
  into.weight += other.weight;
  into.totals.add(other.totals);
  // A window's extremes leave a NaN out. Those of a step show it.
  if (!series_.options.only_windowed() && std::isnan(other.totals.min)) {
    into.totals.min = into.totals.max = other.totals.min;
  }
}

void Share::rewind() {
  write_parts();
  rewinds_ = true;
}

void Share::write_parts() {
  if (parts_.empty() && hidden_calls_ == 0) {
    return;
  }
  std::ranges::sort(parts_, {}, &Part::key);
  wire::Contribution contribution;
  for (auto part = parts_.begin(); part != parts_.end();) {
    Part& first = *part;
    for (++part; part != parts_.end() && part->key == first.key; ++part) {
      reduce_into(first, *part);
    }
    wire::Part& out = *contribution.add_parts();
    out.set_step(first.step);
    out.set_wall_time(first.wall_time);
    out.set_count(first.totals.count);
    out.set_sum(first.totals.sum);
    out.set_weight(first.weight);
    out.set_min(first.totals.min);
    out.set_max(first.totals.max);
    if (series_.options.tallied != Tallied::no) {
      out.set_began(first.totals.began);
      out.set_timed_count(first.totals.timed_count);
      out.set_non_finite(first.totals.non_finite);
    }
    first.totals.quantiles.for_each_cell([&out](std::uint32_t cell, std::uint64_t count) {
      out.add_cells(cell);
      out.add_cell_counts(static_cast<double>(count));
    });
  }
  parts_ = {};
  write(contribution);
}

void Share::write(wire::Contribution& contribution) {
  write_declaration(series_, *contribution.mutable_series());
  contribution.set_open_from(open_from_);
  contribution.set_rewinds(!contribution.parts().empty() && std::exchange(rewinds_, false));
  all_.write(contribution, std::exchange(hidden_calls_, 0));
}

void Share::list() {
  if (!std::exchange(listed_, true)) {
    all_.listed_.push_back(this);
  }
}

char* Share::append(std::size_t size, std::uint64_t calls) {
  if (display_ == Display::undecided && all_.undecided_bytes_ > all_.most_bytes_) {
    decide(Display::shown);
  }
  if (display_ == Display::shown) {
    return std::ranges::copy(derived_field, all_.sink_.append(derived_field.size() + size, calls))
        .out;
  }
  if (display_ == Display::undecided) {
    all_.undecided_bytes_ += size + cost_of_waiting;
    return undecided_.emplace_back(std::string(size, '\0'), calls).first.data();
  }
  hidden_calls_ += calls;
  list();
  all_.scratch_.resize(size);
  return all_.scratch_.data();
}

void Share::decide(Display display) {
  write_parts();  // They must come before the points that will go straight to the file.
  display_ = display;
  for (const auto& [event, calls] : std::exchange(undecided_, {})) {
    all_.undecided_bytes_ -= event.size() + cost_of_waiting;
    std::ranges::copy(event, append(event.size(), calls));
  }
}

Share& Shares::add(Declaration series) {
  const std::string tag = series.tag;
  Share& share = shares_.emplace(tag, Share(*this, std::move(series)))->second;
  if (hidden_.contains(tag)) {
    share.display_ = Share::Display::hidden;
  } else if (beside_combined_) {
    share.display_ = Share::Display::undecided;
    undecided_.emplace_back(&share, std::nullopt);
  }
  return share;
}

void Shares::declare(const Declaration& series) {
  wire::Contribution contribution;
  write_declaration(series, *contribution.mutable_series());
  write(contribution, 0);
}

void Shares::write(wire::Contribution& contribution, std::uint64_t calls) {
  wire::Event head;
  head.set_wall_time(unix_seconds());
  wire::WorkerFields fields;
  fields.mutable_contribution()->Swap(&contribution);
  const std::string bytes = head.SerializeAsString() + fields.SerializeAsString();
  std::ranges::copy(bytes, sink_.append(bytes.size(), calls));
}

void Shares::write_all() {
  for (Share* const share : std::exchange(listed_, {})) {
    share->listed_ = false;
    share->write_parts();
  }
}

void Shares::hide(const std::string& tag) {
  hidden_.insert(tag);
  for (auto [share, end] = shares_.equal_range(tag); share != end; ++share) {
    share->second.decide(Share::Display::hidden);
  }
}

void Shares::show_undecided(double now, double wait) {
  for (auto& [share, since] : undecided_) {
    const double first_seen = since.value_or(now);
    since = first_seen;
    if (share->display_ == Share::Display::undecided && now - first_seen >= wait) {
      share->decide(Share::Display::shown);
    }
  }
  std::erase_if(undecided_,
                [](const auto& one) { return one.first->display_ != Share::Display::undecided; });
}

}  // namespace ringscribe::detail
