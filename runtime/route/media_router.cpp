#include "route/media_router.hpp"

#include <utility>

#include "base/utf8.hpp"
#include "curve/fair_limit.hpp"
#include "format/kinds.hpp"
#include "report/advice.hpp"

namespace ringscribe::detail {

bool MediaRouter::goes_straight(const Series& series, std::int64_t step, Origin origin) {
  Tag& tag = tags_.try_emplace(series.id(), Tag{&series, origin.worker}).first->second;
  if (series.options || tag.order || tag.first_worker != origin.worker || series.is_shared()) {
    return false;
  }
  note_written(tag, step);
  return true;
}

void MediaRouter::note_written(Tag& tag, std::int64_t step) {
  tag.written = step;
  CurveSet::Entry* const entry = tag.announced ? nullptr : keeper_.curves().find(tag.series->tag);
  if (entry != nullptr && !entry->frozen) {
    entry->curve.declare({tag.series->tag, Kind::tensor}, keeper_.author());
    entry->curve.go_plain(files_, keeper_.author(), step);
  }
  if (!std::exchange(tag.announced, true)) {
    announced_.push_back(&tag);
  }
}

void MediaRouter::catch_up() {
  for (Tag* const tag : std::exchange(announced_, {})) {
    tag->announced = false;
    Curve& curve = keeper_.curves().entry_of(tag->series->tag).curve;
    if (curve.declare({tag->series->tag, Kind::tensor}, keeper_.author()) != Fit::differs) {
      curve.end_plain(keeper_.author(), 0, {tag->written.value_or(0), 0, 0, 0}, true);
    }
  }
}

void MediaRouter::add(const Series& series, wire::Event event, Origin origin, std::uint64_t calls) {
  Tag& tag = tags_.at(series.id());
  MediaOrder::Item item{std::move(event), origin, calls, steady_seconds()};
  if (series.options && series.options->per_thread) {
    write_aside(tag, item, true);
    return;
  }
  if (!tag.order) {
    tag.order = std::make_unique<MediaOrder>(tag.written);
  }
  tag.order->add(std::move(item));
  if (!std::exchange(tag.listed, true)) {
    busy_.push_back(&tag);
  }
}

void MediaRouter::write_aside(Tag& tag, MediaOrder::Item& item, bool own) {
  const std::string& suffix = tag.branches.suffix_for(labels_[item.origin.label].name,
                                                      item.origin.worker, item.event.step(), own);
  for (wire::Value& value : *item.event.mutable_summary()->mutable_values()) {
    add_suffix(value, suffix);
  }
  files_.write_messages(item.calls, item.event);
  if (own) {
    return;
  }
  writer_.counters.late.add(1);
  if (constexpr std::size_t most = 20; !std::exchange(tag.warned, true) && ++warnings_ <= most) {
    reporter_.warn("the tag " + quote(tag.series->tag) +
                   " is shared by workers and got a step that it already has or has passed. Such "
                   "summaries go to a series of their worker. " +
                   advice_on_sharing_media(writer_, tag.series->tag, tag.series->kind));
  }
}

void MediaRouter::release(double time) {
  std::vector<std::size_t> held;
  held.reserve(busy_.size());
  for (const Tag* const tag : busy_) {
    held.push_back(tag->order->bytes());
  }
  const std::size_t allowed = fair_limit(std::move(held), writer_.options.merge_bytes);
  std::erase_if(busy_, [&](Tag* tag) {
    tag->order->release(time, allowed, [&](MediaOrder::Item& item, bool in_order) {
      if (in_order) {
        note_written(*tag, item.event.step());
        files_.write_messages(item.calls, item.event);
      } else {
        write_aside(*tag, item, false);
      }
    });
    tag->listed = tag->order->bytes() != 0;
    return !tag->listed;
  });
}

void MediaRouter::restart() {
  release(never);
  for (auto& [id, tag] : tags_) {
    tag.branches.restart();
    if (tag.order) {
      tag.order->restart();
    }
  }
  catch_up();
  for (auto& [id, tag] : tags_) {
    tag.written.reset();
  }
}

}  // namespace ringscribe::detail
