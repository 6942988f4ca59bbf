#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "enqueue/payload.hpp"
#include "enqueue/series_table.hpp"
#include "format/events.hpp"
#include "format/json.hpp"
#include "format/kinds.hpp"
#include "media/elements.hpp"
#include "plugins.pb.h"
#include "ringscribe/detail/record.hpp"
#include "summaries/image.hpp"

namespace ringscribe::detail {
namespace {

/// The numbers are those of the wire.
enum class MeshPart : std::uint8_t { vertices = 1, faces = 2, colors = 3 };

Dims batched(const ArrayView& array) {
  const Dims& dims = array.shape();
  return array.rank() == 2 ? Dims(1, dims[0], dims[1]) : dims;
}

void check_triples(const Call& call, const ArrayView& array, const std::string& what) {
  if ((array.rank() != 2 && array.rank() != 3) || batched(array)[2] != 3) {
    refuse(call, what + " as [count, 3] or [batch, count, 3]", array);
  }
  if (array.size() > max_payload_bytes / sizeof(float)) {
    refuse(call, "at most 1 GiB of " + what + " as 32-bit numbers", array);
  }
}

void check_mesh(const Call& call, const Mesh& mesh) {
  check_triples(call, mesh.vertices, "vertices");
  if (mesh.faces) {
    check_triples(call, *mesh.faces, "faces");
    if (is_floating(mesh.faces->dtype()) || batched(*mesh.faces)[0] != batched(mesh.vertices)[0]) {
      refuse(call, "integer faces in a batch like the vertices " + describe(mesh.vertices),
             *mesh.faces);
    }
  }
  if (mesh.colors) {
    check_pixel_type(call, *mesh.colors);
    if (batched(*mesh.colors) != batched(mesh.vertices)) {
      refuse(call, "colors shaped like the vertices " + describe(mesh.vertices), *mesh.colors);
    }
  }
  if (!is_json(mesh.config)) {
    refuse(call, "expected JSON as its config");
  }
  // TensorBoard takes the batch size from a tag's first step, and fails on a smaller one.
  const std::int64_t batch = batched(mesh.vertices)[0];
  if (std::int64_t first = -1;
      !call.series->memo.compare_exchange_strong(first, batch) && first != batch) {
    refuse(call, "a batch of " + std::to_string(first) + ", as at its first step", mesh.vertices);
  }
}

ArrayView typed_part(Encoding& job, MeshPart part, const ArrayView& array) {
  if (part == MeshPart::colors) {
    Levels levels = to_levels(array, false);
    job.non_finite += levels.non_finite;
    return std::move(levels.bytes);
  }
  if (part == MeshPart::faces) {
    return converted<std::int32_t>(array, [](double index) {
      return static_cast<std::int32_t>(std::clamp(index, -1.0, 0x1p31 - 1));
    });
  }
  // One NaN would leave the viewer with no bounds to aim its camera at.
  return converted<float>(array, [&job](double value) {
    const bool finite = std::isfinite(static_cast<float>(value));
    job.non_finite += finite ? 0U : 1U;
    return finite ? static_cast<float>(value) : 0;
  });
}

void add_parts(Encoding& job, const std::vector<MeshPart>& parts, const std::string& config) {
  wire::MeshContent content;
  content.set_name(std::string(job.tag));
  content.set_config(config);
  for (const MeshPart part : parts) {
    content.set_parts(content.parts() | (1U << static_cast<unsigned>(part)));
  }
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Dims shape = batched(job.arrays[i]);
    content.set_part(static_cast<int>(parts[i]));
    content.clear_shape();
    for (const std::int64_t size : shape) {
      content.add_shape(static_cast<std::int32_t>(size));
    }
    constexpr std::array suffixes{"", "_VERTEX", "_FACE", "_COLOR"};
    wire::Value& value =
        add_value(job.event, content.name() + suffixes[static_cast<std::size_t>(parts[i])]);
    set_plugin(value, plugin_of(Kind::mesh), content.SerializeAsString());
    set_tensor(value, {typed_part(job, parts[i], job.arrays[i]), shape});
  }
}

}  // namespace

bool record_mesh(const Call& call, const Mesh& mesh) {
  check_mesh(call, mesh);
  std::vector arrays{mesh.vertices};
  std::vector parts{MeshPart::vertices};
  if (mesh.faces) {
    arrays.push_back(*mesh.faces);
    parts.push_back(MeshPart::faces);
  }
  if (mesh.colors) {
    arrays.push_back(*mesh.colors);
    parts.push_back(MeshPart::colors);
  }
  return enqueue_payload(call, arrays, [parts, config = mesh.config](Encoding& job) {
    add_parts(job, parts, config);
  });
}

}  // namespace ringscribe::detail
