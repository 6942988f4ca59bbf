#include "executor/router.hpp"

#include <algorithm>
#include <utility>

#include "base/utf8.hpp"
#include "executor/encoded_media.hpp"
#include "order/fair_limit.hpp"

namespace ringscribe::detail {
namespace {

/// Logging a step twice now and then is harmless. This many times is a misunderstanding.
constexpr std::uint32_t repeats_to_warn_of = 8;
constexpr std::size_t most_warnings = 20;

Point point_of(const Slot& slot, double wall_time, Origin origin) {
  return {.step = slot.step,
          .wall_time = wall_time,
          .value = std::bit_cast<double>(slot.value),
          .origin = origin};
}

}  // namespace

Router::Router(WriterState& writer, SegmentWriter& segments, Reporter& reporter,
               const ThreadLabels& labels)
    : writer_(writer),
      segments_(segments),
      reporter_(reporter),
      context_{*this, labels, writer.options.merge_wait.count(), writer.options.exact_scalars} {}

[[gnu::noinline]] void Router::add_tracks(std::uint32_t last_series) {
  while (tracks_.size() <= last_series) {
    Series& added = writer_.series.at(tracks_.size());
    tracks_.push_back({&added, ScalarEntry(added.tag, context_.exact_scalars, added.caption)});
  }
}

bool Router::inspect_unshared(Track& found, std::int64_t step, Origin origin) {
  found.thread = found.thread != 0 ? found.thread : origin.thread;
  if (found.thread != origin.thread || found.series->is_shared()) {
    found.shared = true;
    found.direct_thread = 0;
    packer_.write_all();  // The tag's earlier points must reach the file before its curve's do.
    return true;
  }
  if (found.series->options) {
    return true;
  }
  if (found.has_step && step == found.step && ++found.repeats == repeats_to_warn_of) {
    warn_once(found,
              "keeps getting the same step, and TensorBoard shows only the last value of each. "
              "To combine them, declare its series with the option `reduce`");
  }
  found.step = step;
  found.has_step = true;
  found.direct_thread = writer_.options.pack_scalars ? 0 : origin.thread;
  return false;
}

[[gnu::flatten]] void Router::add_weighted(const Slot& slot, double weight, double wall_time,
                                           Origin origin) {
  Track& found = track(slot.header.series);
  found.series->recorded.add(1);
  if (inspect(found, slot.step, origin)) {
    Point point = point_of(slot, wall_time, origin);
    point.weight = weight;
    add_to_curve(found, std::move(point));
  } else {
    write_direct({&slot, 1}, point_of(slot, wall_time, origin));
  }
}

void Router::add_group(std::span<const Slot> slots, double wall_time, Origin origin) {
  direct_.clear();
  // The call counts with one of its parts: a held one, if there is any, as that is written last.
  std::uint32_t calls = 1;
  for (const Slot& slot : slots) {
    Track& found = track(slot.header.series);
    found.series->recorded.add(1);
    if (inspect(found, slot.step, origin)) {
      Point point = point_of(slot, wall_time, origin);
      point.calls = std::exchange(calls, 0);
      add_to_curve(found, std::move(point));
    } else {
      direct_.push_back(slot);
    }
  }
  if (!direct_.empty()) {
    Point common = point_of(direct_.front(), wall_time, origin);
    common.calls = calls;
    write_direct(direct_, common);
  }
}

void Router::write_direct(std::span<const Slot> slots, const Point& common) {
  EventHead head{common.wall_time, common.step, 0};
  for (const Slot& slot : slots) {
    head.entries_size += tracks_[slot.header.series].entry.size();
  }
  char* out = writer_.options.pack_scalars
                  ? packer_.extend(common, head.entries_size,
                                   slots.front().header.stamp_kind == StampKind::given)
                  : head.write(segments_.append(head.event_size(), common.calls));
  for (const Slot& slot : slots) {
    out = tracks_[slot.header.series].entry.write(out, std::bit_cast<double>(slot.value));
  }
}

void Router::add_event(std::span<Series* const> series, Encoding& encoded, Origin origin) {
  wire::Event& event = encoded.event;
  const double wall_time = event.wall_time();
  std::vector<bool> curved;
  for (const Series* const one : series) {
    curved.push_back(inspect(track(one->id()), event.step(), origin));
  }
  if (std::ranges::count(curved, true) == 0) {
    write_event(*this, event, 1);
    return;
  }
  // Each tag has its own order, so an event of several goes on in parts.
  for (std::size_t i = 0; i < series.size(); ++i) {
    Point part{
        .step = event.step(), .wall_time = wall_time, .origin = origin, .calls = i == 0 ? 1U : 0U};
    part.media = std::make_unique<EncodedMedia>(
        series.size() == 1 ? std::exchange(event, {}) : take_value(event, i),
        std::move(encoded.histogram));
    if (curved[i]) {
      add_to_curve(tracks_[series[i]->id()], std::move(part));
    } else {
      part.media->write(*this, {}, part.calls);
    }
  }
}

[[gnu::noinline]] void Router::make_busy(Track& found, Set set) {
  const Series& series = *found.series;
  if (!found.curve) {
    found.curve = std::make_unique<Curve>(context_, series.tag,
                                          series.options ? *series.options : TagOptions(),
                                          [this, id = series.id()] { note_late(id); });
    found.curve->use_entry(found.entry);
    if (found.has_step) {
      found.curve->start_after(found.step);
    }
    if (series.reduced()) {
      reducing_.push_back(found.curve.get());
    }
  }
  busy_[index(set)].push_back(series.id());
  found.listed_busy = true;
}

void Router::settle(Set set, const Pass& pass) {
  std::vector<std::uint32_t>& ids = busy_[index(set)];
  std::vector<std::size_t> held;
  for (const std::uint32_t id : ids) {
    tracks_[id].curve->settle(pass);
    held.push_back(tracks_[id].curve->bytes());
  }
  const std::size_t allowed = fair_limit(std::move(held), writer_.options.merge_bytes);
  std::erase_if(ids, [&](std::uint32_t id) {
    Track& found = tracks_[id];
    if (found.curve->bytes() > allowed) {
      found.curve->release_down_to(allowed);
    }
    found.listed_busy = found.curve->busy();
    return !found.listed_busy;
  });
}

void Router::forget(std::uint32_t thread) {
  for (Curve* const curve : reducing_) {
    curve->forget(thread);
  }
}

void Router::mark(Set set) {
  for (const std::uint32_t id : busy_[index(set)]) {
    tracks_[id].curve->mark();
  }
}

void Router::release_marked(Set set) {
  for (const std::uint32_t id : busy_[index(set)]) {
    tracks_[id].curve->release_marked();
  }
}

void Router::restart() {
  packer_.write_all();
  for (Track& found : tracks_) {
    found.has_step = false;
    found.direct_thread = 0;
    if (found.curve) {
      found.curve->restart();
    }
  }
}

void Router::note_late(std::uint32_t series) {
  Track& found = tracks_[series];
  writer_.counters.late.add(1);
  if (found.warned) {
    return;
  }
  const std::string advice = " To wait longer for slow threads, raise the option `merge_wait`";
  if (found.series->reduced()) {
    warn_once(found,
              "got a value after its step had closed. Such values go to a series of their thread." +
                  advice);
  } else if (found.series->options) {
    warn_once(found,
              "got a value after its window had closed. Such values join the open one." + advice);
  } else {
    warn_once(found,
              "is shared by threads and got a step that it already has or has passed. Such points "
              "go to a series of their thread. To combine the values of a step, declare the series "
              "with the option `reduce`." +
                  advice);
  }
}

[[gnu::noinline]] void Router::warn_once(Track& found, const std::string& problem) {
  if (!std::exchange(found.warned, true) && ++warnings_ <= most_warnings) {
    reporter_.warn("the tag " + quote(found.series->tag) + ' ' + problem +
                   (warnings_ == most_warnings ? ". Further tags are not warned of" : ""));
  }
}

}  // namespace ringscribe::detail
