#pragma once

// A recording call has two halves: the writer admits it, and then a method here queues its data.
// Python evaluates and converts the data between the halves, so a call that is not recorded costs
// no conversion and no copy from a device.

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "arguments.hpp"
#include "deferred.hpp"
#include "kind_conflicts.hpp"
#include "ringscribe/writer.hpp"
#include "summaries/audio.hpp"
#include "summaries/embedding.hpp"
#include "summaries/image.hpp"
#include "summaries/raw.hpp"
#include "summaries/scalar.hpp"
#include "summaries/text.hpp"
#include "torch_forms.hpp"

namespace ringscribe::python {

/// A call that passed the gate. It is used once, on the thread that made it.
struct OpenCall {
  /// Keeps the run open.
  nb::object owner;
  detail::Call call;
  bool defers;
};

inline Kind to_kind(std::string_view name) {
  for (auto kind = Kind::scalar; kind <= Kind::log;
       kind = static_cast<Kind>(static_cast<int>(kind) + 1)) {
    if (detail::kind_name(kind) == name) {
      return kind;
    }
  }
  throw std::invalid_argument("ringscribe: there is no kind " + detail::quote(name));
}

inline constexpr std::array data_class_names{"unknown", "scalar", "tensor", "blob_sequence"};

/// From the tuple `Metadata`.
inline Metadata to_metadata(const nb::tuple& given) {
  const auto& [unknown, scalar, tensor, blobs] = data_class_names;
  return {std::string(to_tag(given[0])), std::string(to_tag(given[1])),
          choose<DataClass>("data_class", to_tag(given[2]), {unknown, scalar, tensor, blobs}),
          std::string(to_tag(given[3])), std::string(to_tag(given[4]))};
}

inline nb::tuple parse_metadata(const nb::bytes& bytes) {
  wire::Metadata given;
  if (!given.ParseFromString(std::string(view_of(bytes))) ||
      static_cast<std::size_t>(given.data_class()) >= data_class_names.size()) {
    throw std::invalid_argument("ringscribe: the metadata is not a serialized SummaryMetadata");
  }
  return nb::make_tuple(given.plugin().name(), to_bytes(given.plugin().content()),
                        data_class_names[static_cast<std::size_t>(given.data_class())],
                        given.display_name(), given.description());
}

/// Calls `record(call, array, more...)`, without the GIL if the array is large.
template <class Record, class... More>
bool record_array(const OpenCall& open, nb::handle array, Record record, const More&... more) {
  Arrays arrays;
  const ArrayView values = arrays.view(array);
  return arrays.copy_by([&] { return record(open.call, values, more...); });
}

template <class Record>
bool record_bytes(const OpenCall& open, const nb::bytes& bytes, Record record) {
  Arrays arrays;
  const std::string_view view = arrays.view(bytes);
  return arrays.copy_by([&] { return record(open.call, view); });
}

inline bool record_serialized(const detail::Call& call, std::string_view bytes, bool retag) {
  wire::Summary summary = detail::checked_summary(bytes);
  if (retag) {
    const WithGil locked;
    retag_values(call, summary);
  }
  return detail::record_summary(call, std::move(summary));
}

/// The bytes of a batch's grid, their shape as height, width and channels, and how many values
/// were not finite.
inline nb::tuple draw_grid(const OpenCall& open, nb::handle pixels, std::string_view channels,
                           std::int64_t columns) {
  Arrays arrays;
  const ArrayView batch = arrays.view(pixels);
  const ImageOptions options{.channels = to_channels(channels), .columns = columns};
  std::uint64_t non_finite = 0;
  const detail::Picture picture =
      arrays.copy_by([&] { return detail::draw_image(open.call, batch, options, non_finite); });
  return nb::make_tuple(nb::bytearray(picture.bytes.data(), picture.bytes.size()),
                        nb::make_tuple(picture.height, picture.width, picture.channels),
                        non_finite);
}

inline void bind_media(nb::class_<OpenCall>& calls) {
  using Self = const OpenCall&;
  using Name = std::string_view;
  calls
      .def("image",
           [](Self self, nb::handle pixels, Name channels, bool normalize, std::int64_t columns,
              std::int64_t padding) {
             return record_array(self, pixels, detail::record_image,
                                 ImageOptions{to_channels(channels), normalize, columns, padding});
           })
      .def("draw_grid", draw_grid)
      .def("images",
           [](Self self, nb::handle pixels, Name channels, bool normalize) {
             return record_array(self, pixels, detail::record_images,
                                 ImageOptions{to_channels(channels), normalize});
           })
      .def("encoded_image",
           [](Self self, const nb::bytes& file) {
             return record_bytes(self, file, detail::record_encoded_image);
           })
      .def("video",
           [](Self self, nb::handle frames, Name channels, bool normalize, std::int64_t columns,
              std::int64_t padding, double fps) {
             return record_array(
                 self, frames, detail::record_video,
                 VideoOptions{fps, {to_channels(channels), normalize, columns, padding}});
           })
      .def("audio",
           [](Self self, nb::handle samples, std::int64_t rate, Name channels) {
             return record_array(self, samples, detail::record_audio,
                                 AudioOptions{rate, to_channels(channels)});
           })
      .def("clips", [](Self self, nb::handle samples, std::int64_t rate) {
        return record_array(self, samples, detail::record_clips, rate);
      });
}

inline void bind_dashboards(nb::class_<OpenCall>& calls) {
  using Self = const OpenCall&;
  const auto any = nb::arg().none();
  calls
      .def(
          "pr_curve",
          [](Self self, nb::handle labels, nb::handle predictions, nb::handle weights,
             std::int64_t thresholds) {
            Arrays arrays;
            const PrCurve curve{arrays.view(labels), arrays.view(predictions),
                                arrays.optional_view(weights), thresholds};
            return arrays.copy_by([&] { return detail::record_pr_curve(self.call, curve); });
          },
          any, any, any, any)
      .def(
          "mesh",
          [](Self self, nb::handle vertices, nb::handle faces, nb::handle colors,
             const std::string& config) {
            Arrays arrays;
            const Mesh mesh{arrays.view(vertices), arrays.optional_view(faces),
                            arrays.optional_view(colors), config};
            return arrays.copy_by([&] { return detail::record_mesh(self.call, mesh); });
          },
          any, any, any, any)
      .def(
          "embedding",
          [](Self self, nb::handle vectors, const nb::list& columns, nb::handle sprite,
             std::string_view channels, bool as_in_torch) {
            Arrays arrays;
            Embedding embedding{
                arrays.view(vectors), {}, arrays.optional_view(sprite), to_channels(channels)};
            for (const nb::handle column : columns) {
              embedding.columns.push_back(
                  {std::string(to_tag(column[0])), to_strings(nb::cast<nb::list>(column[1]))});
            }
            using Layout = detail::ProjectorLayout;
            return arrays.copy_by([&] {
              return detail::record_embedding(self.call, embedding,
                                              as_in_torch ? Layout::by_step : Layout::by_tag);
            });
          },
          any, any, any, any, any);
}

inline void bind_torch_forms(nb::module_& module, nb::class_<OpenCall>& calls) {
  using Self = const OpenCall&;
  using Doubles = const std::vector<double>&;
  calls
      .def("scalar_tensor",
           [](Self self, double number, bool double_precision) {
             return detail::record_as_tensor(self.call, number, double_precision);
           })
      .def("complex_tensor",
           [](Self self, nb::handle parts, const nb::tuple& shape) {
             return record_complex_tensor(self.call, parts, shape);
           })
      .def("raw_pr_curve",
           [](Self self, nb::handle rows, std::int64_t thresholds) {
             return record_raw_pr_curve(self.call, rows, thresholds);
           })
      .def("raw_histogram",
           [](Self self, const std::array<double, 5>& moments, Doubles limits, Doubles counts) {
             return record_raw_histogram(self.call, moments, limits, counts);
           });
  module.def("trial_summaries", trial_summaries).def("graph_def", graph_def);
}

inline void bind_kinds(nb::module_& module) {
  using Self = const OpenCall&;
  using Doubles = std::vector<double>;
  nb::class_<OpenCall> calls(module, "Call");
  calls.def_ro("defers", &OpenCall::defers)
      .def("rehearsal",
           [](Self self) { return OpenCall{self.owner, detail::rehearsal_of(self.call), false}; })
      .def("with_non_finite",
           [](Self self, std::uint64_t count) {
             return OpenCall{self.owner, detail::with_non_finite(self.call, count), self.defers};
           })
      .def(
          "scalar",
          [](Self self, nb::handle value) { return record_number(self.call, self.defers, value); },
          nb::arg().none())
      .def("histogram",
           [](Self self, nb::handle values, std::int64_t buckets, Doubles edges) {
             const auto record = [](const auto&... all) {
               return detail::record_histogram(all...);
             };
             return record_array(self, values, record, HistogramOptions{buckets, std::move(edges)});
           })
      .def("histogram_counts",
           [](Self self, nb::handle counts, Doubles edges,
              const std::array<std::optional<double>, 4>& moments, std::uint64_t non_finite) {
             Arrays arrays;
             const auto [min, max, sum, sum_squares] = moments;
             const HistogramCounts given{std::move(edges), arrays.view(counts), min, max, sum,
                                         sum_squares};
             const detail::Call call = detail::with_non_finite(self.call, non_finite);
             return arrays.copy_by([&] { return detail::record_histogram(call, given); });
           })
      .def("text",
           [](Self self, const nb::bytes& text, bool as_list) {
             return record_bytes(self, text, [as_list](const auto& call, std::string_view bytes) {
               return detail::record_text(call, bytes, as_list);
             });
           })
      .def("tensor",
           [](Self self, nb::handle tensor, const nb::tuple& metadata) {
             const auto record = [](const auto&... all) { return detail::record_tensor(all...); };
             return record_array(self, tensor, record, to_metadata(metadata));
           })
      .def("strings",
           [](Self self, const nb::list& texts, const std::vector<std::int64_t>& shape,
              const nb::tuple& metadata) {
             return detail::record_tensor(self.call, StringTensor{to_strings(texts), Dims(shape)},
                                          to_metadata(metadata));
           })
      .def("raw", [](Self self, const nb::bytes& summary, bool retag) {
        return record_bytes(self, summary,
                            [retag](const detail::Call& call, std::string_view bytes) {
                              return record_serialized(call, bytes, retag);
                            });
      });
  bind_media(calls);
  bind_dashboards(calls);
  bind_torch_forms(module, calls);

  module.def("parse_metadata", parse_metadata);
  module.def("tensor_kind", [](std::string_view plugin) {
    return detail::kind_name(detail::tensor_kind(plugin));
  });
}

}  // namespace ringscribe::python
