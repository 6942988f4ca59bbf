#include "route/router.hpp"

#include <algorithm>
#include <utility>

#include "format/event_parser.hpp"
#include "format/events.hpp"
#include "format/tensor_number.hpp"
#include "workers.pb.h"

namespace ringscribe::detail {
namespace {

Value value_of(const Slot& slot, double wall_time, double weight = 1) {
  return {slot.step, wall_time, std::bit_cast<double>(slot.value), weight};
}

/// The number of a scalar that came as an event, in whichever form.
std::optional<double> number_of(const Series& series, const wire::Value& value) {
  bool malformed = false;
  if (series.kind != Kind::scalar) {
    return std::nullopt;
  }
  return value.has_simple_value() ? value.simple_value()
                                  : tensor_number(value.tensor().SerializeAsString(), malformed);
}

/// An event like `event`, which takes over just one of its values.
wire::Event take_value(wire::Event& event, std::size_t index) {
  wire::Event part;
  part.set_wall_time(event.wall_time());
  part.set_step(event.step());
  part.mutable_summary()->add_values()->Swap(
      event.mutable_summary()->mutable_values(static_cast<int>(index)));
  return part;
}

}  // namespace

Router::Router(WriterState& writer, RunFiles& files, Reporter& reporter, const Services& services)
    : writer_(writer),
      files_(files),
      segments_(files.segments()),
      keeper_(writer, files, reporter, services, this),
      logger_(writer, files, keeper_, reporter, services.executor.loop->labels()),
      media_(writer, files, keeper_, reporter, services.executor.loop->labels()) {}

[[gnu::noinline]] void Router::add_tracks(std::uint32_t last_series) {
  while (tracks_.size() <= last_series) {
    Series& added = writer_.series.at(tracks_.size());
    Track& made = tracks_.emplace_back(
        Track{.series = &added,
              .entry = ScalarEntry(added.tag, writer_.options.exact_scalars, added.caption)});
    if (const auto step = writer_.life->highest_step_of(added.tag)) {
      made.last.position = *step;
      made.begun = true;
    }
  }
}

bool Router::goes_plain(Track& found, const Value& value, Origin origin) {
  const Series& series = *found.series;
  if (found.first.worker == 0) [[unlikely]] {
    found.first = origin;
    firsts_[origin.worker].push_back(series.id());
    found.folded =
        found.folded || series.options || series.rate_interval.load(std::memory_order_relaxed) >= 0;
  }
  const bool repeats = found.begun && value.position == found.last.position;
  const bool keeps_last = series.keeps_last.load(std::memory_order_relaxed);
  found.folded = found.folded || found.first.worker != origin.worker || series.is_shared() ||
                 (repeats && !keeps_last);
  if (found.folded) {
    return false;
  }
  // After a worker has started over, its curve knows how far it has got.
  const bool rises = !found.begun || value.position > found.last.position || repeats;
  const bool is_plain =
      found.plain ? rises
                  : (rises || found.gathering != nullptr) && begin_plain(found, value.position);
  if (!is_plain) {
    return false;
  }
  found.last = value;
  found.begun = true;
  found.direct_worker = writer_.options.pack_scalars ? 0 : origin.worker;
  return true;
}

bool Router::begin_plain(Track& found, std::int64_t step) {
  if (!keeper_.allows_plain() || (found.gathering != nullptr && found.gathering->listed)) {
    return false;
  }
  if (CurveSet::Entry* const entry = keeper_.curves().find(found.series->tag)) {
    if (entry->frozen || !entry->curve.may_go_plain(keeper_.author(), step)) {
      return false;
    }
    entry->curve.declare({found.series->tag}, keeper_.author());
    entry->curve.go_plain(files_, keeper_.author(), step);
  }
  found.gathering = nullptr;
  found.plain = true;
  plain_.push_back(found.series->id());
  return true;
}

void Router::end_plain(Track& found) {
  found.direct_worker = 0;
  if (!std::exchange(found.plain, false)) {
    return;
  }
  packer_.write_all();  // The tag's plain points must reach the file before its log does.
  const Series& series = *found.series;
  Curve& curve = keeper_.curves().entry_of(series.tag).curve;
  curve.declare(declaration_of(series), keeper_.author());
  Value last = found.last;
  last.number = writer_.options.exact_scalars ? last.number : static_cast<float>(last.number);
  curve.end_plain(keeper_.author(), logger_.number_of(found.first), last, found.first_ended);
}

void Router::log(Track& found, const Value& value, Origin origin, std::uint64_t calls) {
  end_plain(found);
  found.last.position =
      found.begun ? std::max(found.last.position, value.position) : value.position;
  found.begun = true;
  origin.hops = origin.hops || found.encoded;
  ValueLogger::Gathering* const gathering =
      logger_.add(*found.series, found.first, origin, value, calls);
  found.gathering = gathering != nullptr ? gathering : found.gathering;
}

std::string Router::fields_for(const Track& found, std::int64_t step, double weight) {
  wire::WorkerFields fields;
  fields.set_replaces(found.begun && step == found.last.position);
  if (weight != 1) {
    fields.set_weight(weight);
  }
  return fields.SerializeAsString();
}

void Router::add_weighted(const Slot& slot, double weight, double wall_time, Origin origin) {
  Track& found = track(slot.header.series());
  found.series->recorded.add(1);
  const Value value = value_of(slot, wall_time, weight);
  if (found.folded && found.logs_for(origin)) {
    logger_.append(*found.gathering, value);
    return;
  }
  const bool unusual = !found.folded && (weight != 1 || slot.step == found.last.position);
  const std::string fields = unusual ? fields_for(found, slot.step, weight) : "";
  if (goes_plain(found, value, origin)) {
    write_direct({&slot, 1}, wall_time, origin, 1, fields);
  } else {
    log(found, value, origin, 1);
  }
}

void Router::add_as_tensor(const Slot& slot, bool as_double, double wall_time, Origin origin) {
  Track& found = track(slot.header.series());
  found.series->recorded.add(1);
  wire::Event event;
  event.set_wall_time(wall_time);
  event.set_step(slot.step);
  const auto number = std::bit_cast<double>(slot.value);
  set_scalar_tensor(add_value(event, found.series->tag), number, as_double);
  add_number_event(found, event, number, origin, 1);
}

void Router::add_number_event(Track& found, wire::Event& event, double number, Origin origin,
                              std::uint64_t calls) {
  const Value value{event.step(), event.wall_time(), number, 1};
  const std::string fields = fields_for(found, value.position, 1);
  if (goes_plain(found, value, origin)) {
    packer_.write_all();
    files_.write_bytes(event.SerializeAsString() + fields, calls);
  } else {
    log(found, value, origin, calls);
  }
}

void Router::add_pool(const Slot& slot, std::span<const double> values, double wall_time,
                      Origin origin) {
  Track& found = track(slot.header.series());
  found.series->recorded.add(1);
  if (values.empty()) {
    throw std::runtime_error("a mask was changed while its call was being made");
  }
  found.folded = true;
  goes_plain(found, {slot.step, wall_time, 0, 1}, origin);
  end_plain(found);
  logger_.start_pooling(*found.series);
  for (const double& value : values) {
    const std::uint64_t calls = &value == &values.back() ? 1 : 0;
    &value != values.data() && found.logs_for(origin)
        ? logger_.append(*found.gathering, {slot.step, wall_time, value, 1}, calls)
        : log(found, {slot.step, wall_time, value, 1}, origin, calls);
  }
}

void Router::add_group(std::span<const Slot> slots, double wall_time, Origin origin) {
  direct_.clear();
  // The call counts with one of its parts: a logged one, if there is any, as that is written last.
  std::uint64_t calls = 1;
  std::string fields;
  for (const Slot& slot : slots) {
    Track& found = track(slot.header.series());
    found.series->recorded.add(1);
    if (slot.step == found.last.position &&
        found.series->keeps_last.load(std::memory_order_relaxed)) {
      fields = fields_for(found, slot.step, 1);
    }
    if (const Value value = value_of(slot, wall_time); goes_plain(found, value, origin)) {
      direct_.push_back(slot);
    } else {
      log(found, value, origin, std::exchange(calls, 0));
    }
  }
  if (!direct_.empty()) {
    write_direct(direct_, wall_time, origin, calls, fields);
  }
}

void Router::write_direct(std::span<const Slot> slots, double wall_time, Origin origin,
                          std::uint64_t calls, const std::string& fields) {
  EventHead head{wall_time, slots.front().step, 0};
  for (const Slot& slot : slots) {
    head.entries_size += tracks_[slot.header.series()].entry.size();
  }
  const bool packs = writer_.options.pack_scalars && fields.empty();
  if (writer_.options.pack_scalars && !packs) {
    packer_.write_all();
  }
  char* out = packs ? packer_.extend(origin.worker, head, calls,
                                     slots.front().header.stamp_kind() == StampKind::given)
                    : head.write(segments_.append(head.event_size() + fields.size(), calls));
  for (const Slot& slot : slots) {
    out = tracks_[slot.header.series()].entry.write(out, std::bit_cast<double>(slot.value));
  }
  std::ranges::copy(fields, out);
}

void Router::add_event(std::span<Series* const> series, Encoding& encoded, Origin origin) {
  wire::Event& event = encoded.event;
  const std::int64_t step = event.step();
  if (series.size() == 1 && encoded.histogram && series[0]->reduced()) {
    logger_.add_histogram(*series[0], origin, step, event.wall_time(), *encoded.histogram);
    return;
  }
  // Each tag has its own order, so the values that cannot go straight to the file leave the event.
  std::vector<int> staying;
  std::uint64_t calls = 1;
  for (std::size_t i = 0; i < series.size(); ++i) {
    Track& found = track(series[i]->id());
    const auto number = number_of(*series[i], event.summary().values(static_cast<int>(i)));
    found.encoded = found.encoded || (number && found.direct_worker != 0 && !found.only_events);
    found.only_events = found.only_events || !found.begun;
    const Value value{step, event.wall_time(), number.value_or(0), 1};
    if (number && found.begun && step == found.last.position) {
      wire::Event part = take_value(event, i);
      add_number_event(found, part, value.number, origin, std::exchange(calls, 0));
    } else if (number ? goes_plain(found, value, origin)
                      : media_.goes_straight(*series[i], step, origin)) {
      staying.push_back(static_cast<int>(i));
    } else if (number) {
      log(found, value, origin, std::exchange(calls, 0));
    } else {
      media_.add(*series[i], take_value(event, i), origin, std::exchange(calls, 0));
    }
  }
  if (staying.empty()) {
    return;
  }
  if (staying.size() != series.size()) {
    auto& values = *event.mutable_summary()->mutable_values();
    for (int kept = 0; const int index : staying) {
      values.SwapElements(kept++, index);
    }
    values.DeleteSubrange(static_cast<int>(staying.size()),
                          values.size() - static_cast<int>(staying.size()));
  }
  packer_.write_all();
  files_.write_messages(calls, event);
}

void Router::add_sample(const Series& series, const Value& value, Origin origin) {
  Track& found = track(series.id());
  found.series->recorded.add(1);
  goes_plain(found, value, origin);
  log(found, value, origin, 0);
}

std::optional<Value> Router::leading_value() {
  close_row();
  constexpr std::size_t most_looked_at = 10'000;
  const std::span all = std::span(tracks_).first(std::min(tracks_.size(), most_looked_at));
  const auto calls_of = [](const Track& one) -> std::uint64_t {
    const bool counts = one.begun && one.series->kind == Kind::scalar &&
                        !one.series->tag.starts_with(system_prefix);
    return counts ? one.series->recorded.get() : 0;
  };
  std::uint64_t most = 0;
  for (const Track& one : all) {
    most = std::max(most, calls_of(one));
  }
  // Of tags that are recorded together, one that counts tokens or samples has got farther.
  std::optional<Value> leader;
  for (const Track& one : all) {
    if (const std::uint64_t calls = calls_of(one);
        calls != 0 && calls + 1 + (most / 100) >= most &&
        (!leader || one.last.position < leader->position)) {
      leader = one.last;
    }
  }
  return leader;
}

void Router::forget(std::uint32_t worker) {
  if (const auto ids = firsts_.extract(worker)) {
    for (const std::uint32_t id : ids.mapped()) {
      tracks_[id].first_ended = true;
    }
  }
  for (const std::uint32_t id : logger_.forget(worker)) {
    tracks_[id].gathering = nullptr;
  }
}

void Router::catch_up() {
  close_row();
  for (const std::uint32_t id : std::exchange(plain_, {})) {
    end_plain(tracks_[id]);
  }
  media_.catch_up();
  logger_.log_gathered();
  logger_.declare_new_series();
}

void Router::restart() {
  logger_.log_all();
  logger_.restart();
  media_.restart();
  catch_up();
  for (Track& found : tracks_) {
    found.begun = false;
    found.last.position = lowest_step;
  }
}

void Router::bequeath() {
  close_row();
  for (const Track& found : tracks_) {
    if (found.begun) {
      writer_.life->note_step(found.series->tag, found.last.position);
    }
  }
}

}  // namespace ringscribe::detail
