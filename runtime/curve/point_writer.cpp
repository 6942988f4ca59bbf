#include "curve/point_writer.hpp"

#include <array>
#include <bit>
#include <charconv>

#include "curve/bucket_histogram.hpp"
#include "format/captions.hpp"
#include "format/events.hpp"
#include "format/kinds.hpp"
#include "format/place.hpp"
#include "media/histogram.hpp"
#include "ringscribe/histogram.hpp"
#include "workers.pb.h"

namespace ringscribe::detail {

namespace {

[[RINGSCRIBE_QUICK_TARGET]] std::size_t write_quickly(std::span<const Value> values,
                                                      QuickScalar quick, char*& end,
                                                      const char* limit) {
  char* out = end;
  std::size_t done = 0;
  for (; done < values.size() && out <= limit &&
         QuickScalar::takes(values[done].time, values[done].position);
       ++done) {
    out = quick.write(out, values[done].time, values[done].position, values[done].number);
  }
  end = out;
  return done;
}

}  // namespace

std::string quantile_name(double share) {
  std::array<char, 32> text{'p'};
  // Fewer digits than a double has, or 0.999 would give 99.90000000000001.
  return {text.data(),
          std::to_chars(&text[1], &text.back(), share * 100, std::chars_format::general, 12).ptr};
}

std::uint64_t digest_of(const Cell& total) noexcept {
  const std::uint64_t sum = std::bit_cast<std::uint32_t>(static_cast<float>(total.sum));
  return ((total.count + 1) * 0x9E37'79B9'7F4A'7C15) ^ (sum << 32U) ^ total.non_finite;
}

PointWriter::PointWriter(const Declaration& series, bool exact, bool of_total)
    : series_(series),
      of_total_(of_total),
      // A float cannot hold the counts of a distribution.
      entry_(series.tag + (of_total ? "/total/mean" : ""), exact || series.options.tallied,
             series.caption) {
  const TagOptions& options = series.options;
  std::vector<std::string> names;
  if (options.spread) {
    names = {"min", "max", "argmax"};
  } else if (options.windowed() || series.pooled) {
    names = {"min", "max", "count", "non_finite"};
  }
  if (options.tallied) {
    names.emplace_back("rate");
  } else if (options.windowed()) {
    names.emplace_back("max_step");
    exact_max_step_.emplace(series.tag + "/max_step", true);
  }
  shares_ = options.window.percentiles ? std::vector{0.5, 0.99, 0.999} : options.quantiles;
  std::ranges::transform(shares_, std::back_inserter(names), quantile_name);
  for (const std::string& name : names) {
    beside_.emplace_back(series.tag + (of_total ? "/total/" : "/") + name, entry_.exact());
  }
}

void PointWriter::choose_numbers(const FoldedPoint& point) {
  const Totals& totals = point.totals;
  const auto count = static_cast<double>(totals.count);
  chosen_.clear();
  const auto choose = [this](std::size_t index, double number) {
    chosen_.emplace_back(&beside_[index], number);
  };
  if (totals.count != 0 || beside_.empty()) {
    chosen_.emplace_back(&entry_, point.number);
  }
  if (series_.options.spread) {
    choose(0, totals.extreme(totals.min));
    choose(1, totals.extreme(totals.max));
    choose(2, totals.whose != highest_step ? static_cast<double>(totals.whose) : std::nan(""));
    return;
  }
  if (beside_.empty()) {
    return;
  }
  if (totals.count != 0) {
    choose(0, totals.within(totals.min));
    choose(1, totals.within(totals.max));
  }
  choose(2, count);
  if (series_.options.tallied && totals.count == 0) {
    choose(4, 0);
  } else if (series_.options.tallied) {
    choose(4, of_total_ ? point.cell->rate_while_busy()
                        : point.cell->measured() / (totals.time - point.cell->began));
  } else if (exact_max_step_ && point.cell != nullptr && point.cell->max_step != highest_step) {
    const auto step = static_cast<double>(point.cell->max_step);
    chosen_.emplace_back(static_cast<float>(step) == step ? &beside_[4] : &*exact_max_step_, step);
  }
  for (std::size_t i = 0; i < shares_.size() && totals.count != 0; ++i) {
    choose(beside_.size() - shares_.size() + i, totals.within(point.cell->buckets.at(shares_[i])));
  }
  if (totals.non_finite != 0) {
    choose(3, static_cast<double>(totals.non_finite));
  }
}

std::string PointWriter::rare_fields(const FoldedPoint& point) const {
  wire::WorkerFields fields;
  fields.set_pooled(series_.pooled);
  fields.set_stage(point.draft ? wire::STAGE_DRAFT : wire::STAGE_UNSET);
  fields.set_replaces(point.replaces);
  fields.set_idle(point.idle);
  if (of_total_ || point.totals.count == 0) {
    fields.set_curve(series_.tag);
  }
  if (of_total_) {
    fields.set_total(digest_of(*point.cell));
  } else if (point.position != point.step) {
    fields.set_position(point.position);
  }
  return fields.SerializeAsString();
}

void PointWriter::write(EventSink& sink, const FoldedPoint& point) {
  using Stream = google::protobuf::io::CodedOutputStream;
  const std::uint64_t count = point.totals.count;
  const std::size_t mark_size = folded_key.size() + Stream::VarintSize64(count);
  const auto mark = [count](char* out) {
    out = std::ranges::copy(folded_key, out).out;
    Stream::WriteVarint64ToArray(count, reinterpret_cast<std::uint8_t*>(out));
  };
  EventHead head{point.totals.time, point.step, entry_.size()};
  if (beside_.empty() && point.cell == nullptr && !point.draft && !point.replaces) [[likely]] {
    mark(entry_.write(head.write(sink.append(head.event_size() + mark_size, 0)), point.number));
    return;
  }
  if (series_.kind == Kind::histogram) {
    write_histogram_of(sink, point);
    return;
  }
  choose_numbers(point);
  const std::string buckets = series_.options.tallied && count != 0 ? buckets_entry(point) : "";
  head.entries_size = buckets.size();
  for (const auto& [entry, number] : chosen_) {
    head.entries_size += entry->size();
  }
  const std::string fields = rare_fields(point);
  char* out = head.write(sink.append(head.event_size() + fields.size() + mark_size, 0));
  for (const auto& [entry, number] : chosen_) {
    out = entry->write(out, number);
  }
  mark(std::ranges::copy(fields, std::ranges::copy(buckets, out).out).out);
}

std::string PointWriter::buckets_entry(const FoldedPoint& point) const {
  wire::Summary summary;
  wire::Value& value = *summary.add_values();
  value.set_tag(series_.tag + (of_total_ ? "/total/histogram" : "/histogram"));
  // A dashboard draws 30 buckets, so those of an interval need not be fine.
  write_buckets(*point.cell, of_total_ ? 1 : 8, *value.mutable_histogram());
  return summary.SerializeAsString();
}

void PointWriter::write_singles(EventSink& sink, std::span<const Value> values) {
  const QuickScalar& quick =
      quick_ ? *quick_ : quick_.emplace(entry_, std::string(folded_key) + '\1');
  while (!values.empty()) {
    const std::span room = sink.room();
    char* end = room.data();
    std::size_t done = 0;
    if (quick.usable() && room.size() >= QuickScalar::reach) {
      done = write_quickly(values, quick, end, &room[room.size() - QuickScalar::reach]);
    }
    if (done != 0) {
      sink.extend(end);
    } else {
      const Value& value = values[done++];
      write(sink, {value.position, value.position, value.number, {.count = 1, .time = value.time}});
    }
    values = values.subspan(done);
  }
}

void PointWriter::write_histogram_of(EventSink& sink, const FoldedPoint& point) const {
  const Cell& cell = *point.cell;
  Histogram histogram = bin(std::vector<double>(), {.edges = series_.options.edges});
  histogram.moments = {cell.min, cell.max, cell.weight, cell.sum, cell.sum_squares};
  cell.buckets.for_each_cell([&histogram](std::uint32_t bucket, std::uint64_t count) {
    if (bucket < histogram.counts.size()) {
      histogram.counts[bucket] = static_cast<double>(count);
    }
  });
  wire::Event event;
  event.set_wall_time(cell.time);
  event.set_step(point.step);
  wire::Value& value = add_value(event, series_.tag);
  set_caption(value, series_.caption, plugin_of(Kind::histogram), DataClass::tensor);
  write_histogram(histogram, *value.mutable_histogram());
  wire::WorkerFields fields;
  fields.ParseFromString(rare_fields(point));
  fields.set_folded(cell.count);
  sink.write_messages(0, event, fields);
}

void write_erasure(EventSink& sink, const std::string& tag, std::span<const std::string> tags,
                   std::int64_t position, std::int64_t step) {
  // The default loader lets any value erase the points from its step on, and then leaves out one
  // of a form that it cannot show. The Python loaders pass over this form.
  wire::Event event;
  event.set_wall_time(unix_seconds());
  event.set_step(step);
  for (const std::string& one : tags) {
    add_value(event, one).set_obsolete_histogram("");
  }
  wire::WorkerFields fields;
  fields.set_folded(0);
  fields.set_curve(tag);
  fields.set_position(position);
  sink.write_messages(0, event, fields);
}

}  // namespace ringscribe::detail
