#include "format/kinds.hpp"

#include <algorithm>
#include <array>
#include <cstddef>

#include "event.pb.h"
#include "plugins.pb.h"
#include "ringscribe/detail/record.hpp"

namespace ringscribe::detail {
namespace {

/// A mesh is found by the name in its metadata, which the tags of its parts begin with.
void add_mesh_suffix(wire::Value& value, std::string_view suffix) {
  wire::MeshContent mesh;
  if (!mesh.ParseFromString(value.metadata().plugin().content()) ||
      !value.tag().starts_with(mesh.name())) {
    value.mutable_tag()->append(suffix);
    return;
  }
  value.mutable_tag()->insert(mesh.name().size(), suffix);
  mesh.mutable_name()->append(suffix);
  value.mutable_metadata()->mutable_plugin()->set_content(mesh.SerializeAsString());
}

/// In the order of `Kind`.
constexpr std::array<KindFacts, static_cast<std::size_t>(Kind::distribution) + 1> kind_table{{
    // A tensor takes longer to reach the file than a scalar, so the two cannot share a tag.
    {.name = "scalar", .plugin = "scalars", .makes_curve = true},
    {.name = "histogram",
     .plugin = "histograms",
     .elements = Elements::numbers,
     .makes_curve = true,
     .small = true,
     .bulky = true},
    {.name = "text",
     .plugin = "text",
     .elements = Elements::strings,
     .makes_curve = true,
     .small = true},
    {.name = "image",
     .plugin = "images",
     .elements = Elements::strings,
     .makes_curve = true,
     .bulky = true},
    {.name = "audio",
     .plugin = "audio",
     .elements = Elements::strings,
     .makes_curve = true,
     .bulky = true},
    {.name = "tensor", .makes_curve = true, .bulky = true},
    {.name = "pr_curve",
     .plugin = "pr_curves",
     .elements = Elements::numbers,
     .makes_curve = true,
     .small = true,
     .bulky = true},
    {.name = "mesh",
     .plugin = "mesh",
     .makes_curve = true,
     .bulky = true,
     .add_suffix = add_mesh_suffix},
    {.name = "embedding"},
    {.name = "graph", .stepless = true},
    {.name = "hparams", .plugin = "hparams", .stepless = true},
    {.name = "layout", .plugin = "custom_scalars", .stepless = true},
    {.name = "artifact", .stepless = true},
    {.name = "log"},
    {.name = "distribution"},
}};
static_assert(!kind_table.back().name.empty());

}  // namespace

const KindFacts& facts_of(Kind kind) noexcept { return kind_table[static_cast<std::size_t>(kind)]; }

Kind kind_of_plugin(std::string_view plugin) noexcept {
  if (plugin.starts_with("graph_")) {  // The graph dashboard has a plugin for each source.
    return Kind::graph;
  }
  const auto* const found = std::ranges::find(kind_table, plugin, &KindFacts::plugin);
  return plugin.empty() || found == kind_table.end()
             ? Kind::tensor
             : static_cast<Kind>(found - kind_table.begin());
}

Kind tensor_kind(std::string_view plugin) noexcept {
  const Kind kind = kind_of_plugin(plugin);
  return facts_of(kind).elements == Elements::unchecked ? Kind::tensor : kind;
}

void add_suffix(wire::Value& value, std::string_view suffix) {
  if (const auto special = facts_of(kind_of_plugin(value.metadata().plugin().name())).add_suffix) {
    special(value, suffix);
  } else {
    value.mutable_tag()->append(suffix);
  }
}

}  // namespace ringscribe::detail
