#include "summaries/raw.hpp"

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include "base/utf8.hpp"
#include "enqueue/admit.hpp"
#include "enqueue/payload.hpp"
#include "format/raw_summary.hpp"
#include "ringscribe/detail/record.hpp"

namespace ringscribe::detail {
namespace {

bool is_plain_scalar(const wire::Value& value) {
  return value.has_simple_value() && !value.has_metadata() && value.node_name().empty();
}

}  // namespace

Kind kind_of(const wire::Value& value, const SeriesTable& table) {
  if (value.has_simple_value()) {
    return Kind::scalar;
  }
  if (value.has_histogram()) {
    return Kind::histogram;
  }
  if (value.has_image()) {
    return Kind::image;
  }
  if (value.has_audio()) {
    return Kind::audio;
  }
  // Only a tag's first tensor need carry metadata.
  const Series* const known = table.find(value.tag());
  return known != nullptr && known->kind != Kind::scalar && !value.has_metadata()
             ? known->kind
             : tensor_kind(value.metadata().plugin().name());
}

wire::Summary checked_summary(std::string_view bytes) {
  wire::Summary summary;
  if (const auto problem = parse_raw_summary(bytes, summary); !problem.empty()) {
    throw std::invalid_argument("ringscribe: write_raw_pb expected a serialized Summary, but " +
                                std::string(problem));
  }
  return summary;
}

bool record_raw(Call call, Bytes summary) {
  return record_summary(call, checked_summary(summary.view()));
}

bool record_summary(Call call, wire::Summary summary) {
  const auto parsed = std::make_shared<wire::Summary>(std::move(summary));
  if (!parsed->values().empty() && std::ranges::all_of(parsed->values(), is_plain_scalar)) {
    // As scalars they keep their order among the other scalars of their tags.
    ScalarGroup group(call);
    for (const wire::Value& value : parsed->values()) {
      group.add_unscoped(value.tag(), value.simple_value());
    }
    return group.record();
  }
  SeriesTable& table = state_of(call).series;
  PayloadExtras extras{.captured_bytes = parsed->ByteSizeLong()};
  for (const wire::Value& value : parsed->values()) {
    Series& series = table.resolve(value.tag(), kind_of(value, table));
    if (series.kind == Kind::text && !std::ranges::all_of(value.tensor().strings(), is_utf8)) {
      refuse(series.kind, series.tag, "expected valid UTF-8 in a raw summary");
    }
    extras.more_series.push_back(&series);
  }
  if (!extras.more_series.empty()) {
    call = call_on(call, *extras.more_series.front());
    extras.more_series.erase(extras.more_series.begin());
  }
  return enqueue_payload(
      call, {}, [parsed](Encoding& job) { job.event.mutable_summary()->Swap(parsed.get()); },
      std::move(extras));
}

}  // namespace ringscribe::detail
