#pragma once

// The messages that torch's writer produces and the runtime's own calls do not.

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "arguments.hpp"
#include "base/utf8.hpp"
#include "enqueue/payload.hpp"
#include "format/events.hpp"
#include "format/hparams.hpp"
#include "media/elements.hpp"
#include "plugins.pb.h"
#include "summaries/raw.hpp"

namespace ringscribe::python {

/// Records a value that is already complete, under the call's tag.
inline bool record_value(const detail::Call& call, wire::Value value) {
  value.set_tag(call.series->tag);
  wire::Summary summary;
  *summary.add_values() = std::move(value);
  return detail::record_summary(call, std::move(summary));
}

/// `sizes` is a sequence of ints.
inline void set_shape(wire::Tensor::Shape& shape, nb::handle sizes) {
  for (const nb::handle size : sizes) {
    shape.add_axes()->set_size(nb::cast<std::int64_t>(size));
  }
}

/// Lists float32 or float64 elements in the tensor's field for their type, as torch does. The
/// runtime's own calls store one block of bytes. Complex elements come as pairs of real numbers.
inline wire::Value listed_tensor(const detail::Call& call, const ArrayView& elements,
                                 const nb::tuple& shape, bool complex) {
  if (elements.dtype() != DType::float32 && elements.dtype() != DType::float64) {
    detail::refuse(call, "float32 or float64", elements);
  }
  if (elements.size_bytes() > detail::max_payload_bytes) {
    detail::refuse(call, "one call takes at most 1 GiB");
  }
  wire::Value value;
  wire::Tensor& tensor = *value.mutable_tensor();
  set_shape(*tensor.mutable_shape(), shape);
  const auto fill = [&elements](auto* list) {
    list->Resize(static_cast<int>(elements.size()), 0);
    if (!list->empty()) {
      detail::copy_elements(elements, list->mutable_data());
    }
  };
  if (elements.dtype() == DType::float32) {
    tensor.set_type(complex ? wire::Tensor::TYPE_COMPLEX64 : wire::Tensor::TYPE_FLOAT32);
    fill(complex ? tensor.mutable_complex_floats() : tensor.mutable_floats());
  } else {
    tensor.set_type(complex ? wire::Tensor::TYPE_COMPLEX128 : wire::Tensor::TYPE_FLOAT64);
    fill(complex ? tensor.mutable_complex_doubles() : tensor.mutable_doubles());
  }
  return value;
}

/// `add_tensor` of complex numbers. `parts` has the real and the imaginary part of each in turn.
inline bool record_complex_tensor(const detail::Call& call, nb::handle parts,
                                  const nb::tuple& shape) {
  Arrays arrays;
  wire::Value value = listed_tensor(call, arrays.view(parts), shape, true);
  detail::set_plugin(value, "tensor");
  return record_value(call, std::move(value));
}

/// `add_pr_curve_raw`.
inline bool record_raw_pr_curve(const detail::Call& call, nb::handle rows,
                                std::int64_t thresholds) {
  Arrays arrays;
  wire::Value value = listed_tensor(call, arrays.view(rows), nb::tuple(rows.attr("shape")), false);
  wire::PrCurveContent content;
  content.set_thresholds(static_cast<std::uint32_t>(thresholds));
  detail::set_plugin(value, "pr_curves", content.SerializeAsString());
  return record_value(call, std::move(value));
}

/// `add_histogram_raw`, which writes the caller's numbers unchanged.
inline bool record_raw_histogram(const detail::Call& call, const std::array<double, 5>& moments,
                                 const std::vector<double>& limits,
                                 const std::vector<double>& counts) {
  if (limits.size() != counts.size()) {
    throw std::invalid_argument("ringscribe: got " + std::to_string(limits.size()) +
                                " bucket_limits for " + std::to_string(counts.size()) +
                                " bucket_counts");
  }
  const auto [min, max, count, sum, sum_squares] = moments;
  wire::Value value;
  wire::Histogram& histogram = *value.mutable_histogram();
  histogram.set_min(min);
  histogram.set_max(max);
  histogram.set_count(count);
  histogram.set_sum(sum);
  histogram.set_sum_squares(sum_squares);
  histogram.mutable_right_edges()->Add(limits.begin(), limits.end());
  histogram.mutable_counts()->Add(counts.begin(), counts.end());
  return record_value(call, std::move(value));
}

/// The three serialized summaries of `add_hparams`. Each of `settings` is a name, a value, and a
/// list of the values that it can have, or None.
inline nb::tuple trial_summaries(const nb::list& settings, const nb::list& metric_tags) {
  std::vector<Hyperparameter> values;
  std::vector<detail::HparamsColumn> columns;
  for (const nb::handle setting : settings) {
    values.push_back(to_hyperparameter(setting[0], setting[1]));
    detail::HparamsColumn& column = columns.emplace_back(detail::HparamsColumn{values.back()});
    if (const nb::object domain = setting[2]; !domain.is_none()) {
      std::vector<Hyperparameter>& choices = column.domain.emplace();
      for (const nb::handle choice : domain) {
        choices.push_back(to_hyperparameter(setting[0], choice));
      }
    }
  }
  const auto serialized = [](std::string_view tag, const wire::HparamsContent& content) {
    wire::Event event;
    detail::set_hparams(detail::add_value(event, tag), content);
    return to_bytes(event.summary().SerializeAsString());
  };
  return nb::make_tuple(serialized(detail::hparams_experiment_tag,
                                   detail::hparams_experiment(columns, to_strings(metric_tags))),
                        serialized(detail::hparams_start_tag, detail::hparams_start(values)),
                        serialized(detail::hparams_end_tag, detail::hparams_end()));
}

/// `given` is an `Attribute` of `graphs.py`.
inline wire::Graph::Attribute to_attribute(nb::handle name, nb::handle given) {
  wire::Graph::Attribute attribute;
  attribute.set_name(std::string(to_tag(name)));
  wire::Graph::Attribute::Setting& setting = *attribute.mutable_setting();
  if (nb::isinstance<nb::int_>(given)) {
    setting.set_element_type(nb::cast<std::int32_t>(given));
  } else if (nb::isinstance<nb::tuple>(given)) {
    set_shape(*setting.mutable_shape(), given);
  } else if (nb::isinstance<nb::list>(given)) {
    for (const nb::handle shape : given) {
      set_shape(*setting.mutable_list()->add_shapes(), shape);
    }
  } else {
    setting.set_text(detail::repair_utf8(to_tag(given)));
  }
  return attribute;
}

/// A serialized GraphDef, from a list of the `Node` tuples of `graphs.py`.
inline nb::bytes graph_def(const nb::list& nodes) {
  wire::Graph graph;
  for (const nb::handle given : nodes) {
    wire::Graph::Node& node = *graph.add_nodes();
    node.set_name(detail::repair_utf8(to_tag(given[0])));
    node.set_operation(detail::repair_utf8(to_tag(given[1])));
    for (const std::string& input : to_strings(nb::cast<nb::list>(given[2]))) {
      node.add_inputs(detail::repair_utf8(input));
    }
    for (const auto [name, setting] : nb::cast<nb::dict>(given[3])) {
      node.add_attributes(to_attribute(name, setting).SerializeAsString());
    }
  }
  wire::Graph::Versions versions;
  versions.set_producer(22);  // The version that torch's writer claims.
  graph.set_versions(versions.SerializeAsString());
  return to_bytes(graph.SerializeAsString());
}

}  // namespace ringscribe::python
