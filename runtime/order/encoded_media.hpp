#pragma once

#include <memory>
#include <string_view>

#include "encode/histogram.hpp"
#include "event.pb.h"
#include "order/point.hpp"

namespace ringscribe::detail {

void write_event(EventSink& sink, const wire::Event& event, std::uint64_t calls);

/// An event like `event`, which takes over just one of its values.
wire::Event take_value(wire::Event& event, std::size_t index);

/// An event from an encoder, as a curve holds it.
class EncodedMedia final : public Attachment {
 public:
  /// `histogram` is the whole grid of a histogram that may be pooled with others, or null.
  EncodedMedia(wire::Event event, std::unique_ptr<Histogram> histogram);

  [[nodiscard]] std::size_t bytes() const noexcept override { return bytes_; }
  void pool_with(const Attachment& other) override;
  EncodedMedia* as_media() noexcept override { return this; }

  /// Writes it with `suffix` after its tag.
  void write(EventSink& sink, std::string_view suffix, std::uint64_t calls);
  [[nodiscard]] const Histogram* histogram() const noexcept { return histogram_.get(); }

 private:
  wire::Event event_;
  std::unique_ptr<Histogram> histogram_;
  std::size_t bytes_;
};

}  // namespace ringscribe::detail
