#include "order/point_writer.hpp"

#include <array>
#include <utility>

#include "order/encoded_media.hpp"
#include "order/spread.hpp"

namespace ringscribe::detail {

PointWriter::PointWriter(EventSink& sink, const Declaration& series, std::string suffix, bool exact)
    : sink_(sink), suffix_(std::move(suffix)), entry_(series.tag + suffix_, exact, series.caption) {
  const std::string tag = series.tag + suffix_;
  if (series.options.spread) {
    for (const char* const name : {"/min", "/max", "/argmax"}) {
      spread_.emplace_back(tag + name, exact);
    }
  }
  if (series.options.windowed() && !series.options.per_thread) {
    window_ = std::make_unique<WindowAggregator>(series.options, tag, exact, sink);
    window_->use_entry(entry_);
  }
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
