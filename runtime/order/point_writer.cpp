#include "order/point_writer.hpp"

#include <array>
#include <utility>

#include "order/encoded_media.hpp"
#include "order/pool.hpp"
#include "order/spread.hpp"

namespace ringscribe::detail {

PointWriter::PointWriter(EventSink& sink, const Declaration& series, std::string suffix, bool exact)
    : sink_(sink),
      suffix_(std::move(suffix)),
      tag_(series.tag + suffix_),
      // A float cannot hold the counts of a distribution.
      exact_(exact || series.options.tallied != Tallied::no),
      entry_(tag_, exact_, series.caption) {
  if (series.options.spread) {
    for (const char* const name : {"/min", "/max", "/argmax"}) {
      spread_.emplace_back(tag_ + name, exact);
    }
  }
  if (series.options.windowed() && !series.options.per_thread) {
    window_ = std::make_unique<WindowAggregator>(
        series.options, WindowEvents(series.options, tag_, entry_, exact_, sink_));
  }
}

void PointWriter::write_pooled(const Point& point, const Pool& pool) {
  if (pool.weight != point.weight || pool.totals.count == 0) {
    write_number(point);  // The mean is right, but the pool's extremes and count would not be.
    return;
  }
  if (!pooled_) {
    pooled_ =
        std::make_unique<WindowEvents>(TagOptions{.pooled = true}, tag_, entry_, exact_, sink_);
  }
  pooled_->write({point.wall_time, point.step, point.calls}, point.value, pool.totals);
}

void PointWriter::write_other(const Point& point) {
  if (EncodedMedia* const media = point.media()) {
    media->write(sink_, suffix_, point.calls);
    return;
  }
  if (window_) {
    window_->add(point);
    return;
  }
  if (const Pool* const pool = point.pool()) {
    write_pooled(point, *pool);
    return;
  }
  const auto& spread = dynamic_cast<const Spread&>(*point.attachment);
  const std::array values{spread.min, spread.max, spread.argmax};
  EventHead head{point.wall_time, point.step, entry_.size()};
  for (const ScalarEntry& entry : spread_) {
    head.entries_size += entry.size();
  }
  char* out = entry_.write(head.write(sink_.append(head.event_size(), point.calls)), point.value);
  for (std::size_t i = 0; i < spread_.size(); ++i) {
    out = spread_[i].write(out, values[i]);
  }
}

}  // namespace ringscribe::detail
