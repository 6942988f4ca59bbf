#include "pipeline/small_encoders.hpp"

#include <utility>

#include "base/utf8.hpp"
#include "format/captions.hpp"
#include "format/events.hpp"
#include "format/kinds.hpp"
#include "media/elements.hpp"

namespace ringscribe::detail {

void encode_text(Encoding& job, bool as_list) {
  wire::Value& value = add_value(job.event, job.tag);
  set_plugin(value, plugin_of(Kind::text));
  set_tensor(value, wire::Tensor::TYPE_STRING, as_list ? Dims(1) : Dims())
      .add_strings(repair_utf8(bytes_of(job.arrays[0])));
}

void encode_histogram(Encoding& job, const Series& series, const HistogramOptions& options) {
  add_histogram(job, series,
                series.reduced() ? bin(job.arrays[0], {.edges = series.options->edges})
                                 : bin_to_write(job.arrays[0], options));
}

void add_histogram(Encoding& job, const Series& series, Histogram histogram) {
  job.non_finite += histogram.moments.non_finite;
  wire::Value& value = add_value(job.event, job.tag);
  set_caption(value, series.caption, plugin_of(Kind::histogram), DataClass::tensor);
  wire::Histogram& out = *value.mutable_histogram();
  if (series.reduced()) {
    job.histogram = std::make_unique<Histogram>(std::move(histogram));
  } else {
    write_histogram(histogram, out);
  }
}

std::unique_ptr<Payload> payload_of_cargo(const Slot& slot, const Series& series, bool owns) {
  const Cargo cargo = cargo_of(slot);
  const std::size_t count = cargo.bytes / element_size(cargo.dtype);
  auto payload = std::make_unique<Payload>();
  if (owns) {
    const auto copy = std::make_shared<const std::string>(bytes_after(slot), cargo.bytes);
    payload->arrays.emplace_back(ArrayView(copy->data(), cargo.dtype, count), copy);
  } else {
    payload->arrays.emplace_back(bytes_after(slot), cargo.dtype, count);
  }
  payload->encode = [&series, cargo](Encoding& job) {
    cargo.of == Cargo::Of::text ? encode_text(job, cargo.option != 0)
                                : encode_histogram(job, series, {.buckets = cargo.option});
  };
  return payload;
}

}  // namespace ringscribe::detail
