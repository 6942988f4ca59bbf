#pragma once

// Argument types for tensors, PR curves, meshes, embeddings, charts, hyperparameters and artifacts.

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "ringscribe/array_view.hpp"
#include "ringscribe/media.hpp"

namespace ringscribe {

enum class DataClass : std::uint8_t { unknown, scalar, tensor, blob_sequence };

/// Says which TensorBoard plugin a tensor is for. A plugin of your own needs a data class.
struct Metadata {
  std::string plugin = {};
  /// The plugin's own bytes.
  std::string content = {};
  DataClass data_class = DataClass::unknown;
  std::string display_name = {};
  std::string description = {};
};

/// A tensor of strings, row-major. With the plugin `text`, ranks 1 and 2 are shown as tables.
struct StringTensor {
  std::vector<std::string> strings = {};
  /// Without a shape, the tensor has one dimension.
  std::optional<Dims> shape = {};
};

/// The input of a precision-recall curve. All the arrays must have the same size. An example
/// with a NaN or an infinity is left out, and counted in `<tag>/non_finite`.
struct PrCurve {
  /// A label above 0 marks a positive example.
  ArrayView labels = {};
  /// Probabilities from 0 to 1. Values outside that range are clipped, with a warning.
  ArrayView predictions = {};
  OptionalArray weights = {};
  /// The number of thresholds, which are evenly spaced from 0 to 1.
  std::int64_t thresholds = 127;
};

/// A 3D mesh or point cloud. Each array has the shape [count, 3] or [batch, count, 3].
struct Mesh {
  ArrayView vertices = {};
  /// Integer indexes of vertices. Without faces the mesh is a point cloud.
  OptionalArray faces = {};
  /// One color for each vertex: uint8, bool, or floating point from 0 to 1.
  OptionalArray colors = {};
  /// JSON for the viewer's camera, lights and material.
  std::string config = "{}";
};

struct LabelColumn {
  std::string name = {};
  /// One label for each vector of the embedding.
  std::vector<std::string> labels = {};
};

struct Embedding {
  /// The shape is [count, dimensions].
  ArrayView vectors = {};
  std::vector<LabelColumn> columns = {};
  /// A batch of thumbnails, one for each vector.
  OptionalArray sprite = {};
  Channels sprite_channels = Channels::automatic;
};

/// A chart with the curves of all tags that match any of the regular expressions in `patterns`.
struct LineChart {
  std::string title = {};
  std::vector<std::string> patterns = {};
};

/// A chart with the curve of the tag `value`, in a band between the tags `lower` and `upper`.
struct MarginChart {
  std::string title = {};
  std::string value = {};
  std::string lower = {};
  std::string upper = {};
};

struct ChartCategory {
  std::string title = {};
  std::vector<std::variant<LineChart, MarginChart>> charts = {};
  bool collapsed = false;
};

/// A named number, bool or string. An integer that a double would round is kept as a string.
struct Hyperparameter {
  template <class T>
    requires std::is_arithmetic_v<T> || std::convertible_to<const T&, std::string_view> ||
             detail::ForeignArray<T>
  Hyperparameter(std::string key, const T& given) : name(std::move(key)) {
    if constexpr (std::same_as<T, bool>) {
      value = given;
    } else if constexpr (std::is_arithmetic_v<T>) {
      value = static_cast<double>(given);
      if constexpr (std::integral<T> && sizeof(T) >= sizeof(double)) {
        constexpr std::int64_t exact = std::int64_t{1} << 53;
        if (std::cmp_greater(given, exact) || std::cmp_less(given, -exact)) {
          value = std::to_string(given);
        }
      }
    } else if constexpr (detail::ForeignArray<T>) {
      value = detail::to_number(given);
    } else {
      value = std::string(std::string_view(given));
    }
  }

  std::string name;
  std::variant<double, bool, std::string> value;
};

struct ArtifactOptions {
  /// Free text, such as `model` or `dataset`.
  std::string type = "file";
  /// More names for this version. An alias moves here from any earlier version.
  std::vector<std::string> aliases = {};
  /// Returns before the copy is made. The source must then stay as it is until a `flush` returns.
  bool copy_later = false;
};

}  // namespace ringscribe
