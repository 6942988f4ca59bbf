// The records that describe a whole run.

#include <set>
#include <string>
#include <variant>

#include "base/utf8.hpp"
#include "enqueue/payload.hpp"
#include "enqueue/series_table.hpp"
#include "format/events.hpp"
#include "format/hparams.hpp"
#include "format/json.hpp"
#include "media/elements.hpp"
#include "plugins.pb.h"
#include "ringscribe/writer.hpp"

namespace ringscribe {
namespace {

using detail::repair_utf8;

void set_chart(const LineChart& chart, wire::Layout::Chart& out) {
  out.set_title(repair_utf8(chart.title));
  wire::Layout::Lines& lines = *out.mutable_lines();
  for (const std::string& pattern : chart.patterns) {
    lines.add_patterns(repair_utf8(pattern));
  }
}

void set_chart(const MarginChart& chart, wire::Layout::Chart& out) {
  out.set_title(repair_utf8(chart.title));
  wire::Layout::Margins::Band& band = *out.mutable_margins()->add_bands();
  band.set_value(repair_utf8(chart.value));
  band.set_lower(repair_utf8(chart.lower));
  band.set_upper(repair_utf8(chart.upper));
}

/// Records one string for a plugin.
bool record_string(const detail::Call& call, const char* plugin, const char* content,
                   std::string_view text) {
  const ArrayView bytes = detail::byte_array(text);
  return detail::enqueue_payload(call, {&bytes, 1}, [plugin, content](detail::Encoding& job) {
    wire::Value& value = detail::add_value(job.event, job.tag);
    detail::set_plugin(value, plugin, content);
    detail::set_string(value, std::string(detail::bytes_of(job.arrays[0])));
  });
}

}  // namespace

bool Writer::hparams(const std::vector<Hyperparameter>& values, std::string_view group,
                     std::optional<double> start_time) const {
  const auto call = detail::admit_unscoped(head_.get(), detail::hparams_start_tag, Kind::hparams,
                                           start_time ? Step(0).at(*start_time) : Step(0));
  if (!call) {
    return false;
  }
  std::set<std::string_view> names;
  for (const Hyperparameter& given : values) {
    if (!names.insert(given.name).second) {
      detail::refuse(call, detail::quote(given.name) + " is given twice");
    }
  }
  // Only a session's start is written. An experiment record would hide the columns of other runs.
  wire::HparamsContent content = detail::hparams_start(values, group);
  const bool second = call.series->memo.fetch_add(1, std::memory_order_relaxed) == 0;
  return detail::enqueue_payload(call, {}, [content, second](detail::Encoding& job) mutable {
    if (second) {
      job.warning = "TensorBoard shows only a run's first hyperparameters: give them in one call";
    }
    content.mutable_session_start()->set_start_time(job.event.wall_time());
    wire::Value& value = detail::add_value(job.event, job.tag);
    detail::set_hparams(value, content);
    const float placeholder = 0;
    detail::set_tensor(value, {&placeholder, Dims()});
  });
}

bool Writer::custom_scalars(const std::vector<ChartCategory>& layout) const {
  const auto call =
      detail::admit_unscoped(head_.get(), "custom_scalars__config__", Kind::layout, 0);
  if (!call) {
    return false;
  }
  wire::Layout message;
  for (const ChartCategory& category : layout) {
    wire::Layout::Category& out = *message.add_categories();
    out.set_title(repair_utf8(category.title));
    out.set_collapsed(category.collapsed);
    for (const auto& chart : category.charts) {
      std::visit([&out](const auto& given) { set_chart(given, *out.add_charts()); }, chart);
    }
  }
  return record_string(call, "custom_scalars", "", message.SerializeAsString());
}

bool Writer::graph(Bytes graph_def) const {
  const auto call = detail::admit_unscoped(head_.get(), "__run_graph__", Kind::graph, 0);
  if (!call) {
    return false;
  }
  const std::string_view given = graph_def.view();
  if (given.size() > detail::max_payload_bytes ||
      !wire::Graph().ParseFromArray(given.data(), static_cast<int>(given.size()))) {
    detail::refuse(call, "expected a serialized GraphDef of at most 1 GiB");
  }
  const ArrayView bytes = detail::byte_array(given);
  return detail::enqueue_payload(call, {&bytes, 1}, [](detail::Encoding& job) {
    job.event.set_graph(std::string(detail::bytes_of(job.arrays[0])));
  });
}

bool Writer::keras_model(std::string_view json, std::string_view tag) const {
  const auto call = detail::admit_unscoped(head_.get(), tag, Kind::graph, 0);
  if (call && !detail::is_json(json)) {
    detail::refuse(call, "expected a model's JSON");
  }
  // The content is a version. Without it the model is not listed.
  return call && record_string(call, "graph_keras_model", "1", json);
}

}  // namespace ringscribe
