#include <limits>
#include <string>
#include <utility>

#include "base/utf8.hpp"
#include "enqueue/payload.hpp"
#include "enqueue/series_table.hpp"
#include "format/events.hpp"
#include "media/elements.hpp"
#include "ringscribe/detail/record.hpp"

namespace ringscribe::detail {
namespace {

wire::Value& add_described_value(Encoding& job, const Metadata& metadata) {
  wire::Value& value = add_value(job.event, job.tag);
  set_plugin(value, repair_utf8(metadata.plugin), metadata.content);
  value.mutable_metadata()->set_data_class(static_cast<int>(metadata.data_class));
  value.mutable_metadata()->set_display_name(repair_utf8(metadata.display_name));
  value.mutable_metadata()->set_description(repair_utf8(metadata.description));
  return value;
}

bool is_scalar(const Metadata& metadata) {
  return metadata.plugin == plugin_of(Kind::scalar) || metadata.data_class == DataClass::scalar;
}

}  // namespace

bool record_tensor(const Call& call, const ArrayView& tensor, const Metadata& metadata) {
  // The default loader would drop any other form without a word.
  if (is_scalar(metadata) && (tensor.rank() != 0 || tensor.dtype() != DType::float32)) {
    refuse(call, "float32[] for a scalar", tensor);
  }
  const Kind kind = call.series->kind;
  if (facts_of(kind).elements == Elements::strings ||
      metadata.data_class == DataClass::blob_sequence) {
    refuse(call, "a StringTensor for text or blobs", tensor);
  }
  const bool table = tensor.rank() == 2 && is_floating(tensor.dtype());
  if (kind == Kind::histogram && (!table || tensor.shape()[1] != 3)) {
    refuse(call, "floating-point rows of left edge, right edge and count", tensor);
  }
  if (kind == Kind::pr_curve && (!table || tensor.shape()[0] != 6)) {
    refuse(call, "six floating-point rows", tensor);
  }
  return enqueue_payload(
      call, {&tensor, 1},
      [metadata](Encoding& job) { set_tensor(add_described_value(job, metadata), job.arrays[0]); },
      {.captured_bytes = metadata.content.size()});
}

bool record_tensor(const Call& call, const StringTensor& tensor, const Metadata& metadata) {
  const Dims shape = tensor.shape.value_or(tensor.strings.size());
  double size = 1;
  for (const std::int64_t extent : shape) {
    size *= extent < 0 ? std::numeric_limits<double>::quiet_NaN() : static_cast<double>(extent);
  }
  if (size != static_cast<double>(tensor.strings.size())) {
    refuse(call, "expected a shape of " + std::to_string(tensor.strings.size()) + " strings");
  }
  if (is_scalar(metadata) || facts_of(call.series->kind).elements == Elements::numbers) {
    refuse(call, "expected numbers for this plugin, got strings");
  }
  std::size_t bytes = metadata.content.size();
  for (const std::string& text : tensor.strings) {
    bytes += sizeof(std::string) + text.size();
  }
  return enqueue_payload(
      call, {},
      [strings = tensor.strings, shape, metadata](Encoding& job) mutable {
        wire::Tensor& out =
            set_tensor(add_described_value(job, metadata), wire::Tensor::TYPE_STRING, shape);
        for (std::string& text : strings) {
          out.add_strings(metadata.plugin == plugin_of(Kind::text) ? repair_utf8(text)
                                                                   : std::move(text));
        }
      },
      {.captured_bytes = bytes});
}

}  // namespace ringscribe::detail
