#include "order/encoded_media.hpp"

#include <algorithm>
#include <utility>

#include "encode/kinds.hpp"

namespace ringscribe::detail {

void write_event(EventSink& sink, const wire::Event& event, std::uint64_t calls) {
  char* const out = sink.append(event.ByteSizeLong(), calls);
  static_cast<void>(event.SerializeWithCachedSizesToArray(reinterpret_cast<std::uint8_t*>(out)));
}

wire::Event take_value(wire::Event& event, std::size_t index) {
  wire::Event part;
  part.set_wall_time(event.wall_time());
  part.set_step(event.step());
  part.mutable_summary()->add_values()->Swap(
      event.mutable_summary()->mutable_values(static_cast<int>(index)));
  return part;
}

EncodedMedia::EncodedMedia(wire::Event event, std::unique_ptr<Histogram> histogram)
    : event_(std::move(event)),
      histogram_(std::move(histogram)),
      bytes_(512 + event_.ByteSizeLong() +
             (histogram_ ? 2 * sizeof(double) * histogram_->counts.size() : 0)) {}

void EncodedMedia::pool_with(const Attachment& other) {
  const auto& encoded = dynamic_cast<const EncodedMedia&>(other);
  pool(*histogram_, *encoded.histogram_);
  event_.set_wall_time(std::max(event_.wall_time(), encoded.event_.wall_time()));
}

void EncodedMedia::write(EventSink& sink, std::string_view suffix, std::uint64_t calls) {
  if (histogram_) {
    wire::Histogram& out = *event_.mutable_summary()->mutable_values(0)->mutable_histogram();
    out.Clear();
    write_histogram(*histogram_, out);
  }
  if (suffix.empty()) {
    write_event(sink, event_, calls);
    return;
  }
  wire::Event renamed = event_;  // A reduction can be written more than once.
  for (wire::Value& value : *renamed.mutable_summary()->mutable_values()) {
    add_suffix(value, suffix);
  }
  write_event(sink, renamed, calls);
}

}  // namespace ringscribe::detail
