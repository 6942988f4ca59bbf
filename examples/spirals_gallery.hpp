#pragma once

// Shows a network on the dashboards beyond scalars and histograms.

#include <array>
#include <ringscribe/ringscribe.hpp>
#include <string>
#include <vector>

#include "spirals.hpp"

namespace spirals {

namespace rs = ringscribe;

/// The coordinate of a cell of a grid over the data.
inline float coordinate(std::size_t cell, std::size_t cells) {
  return (4.4F * static_cast<float>(cell) / static_cast<float>(cells - 1)) - 2.2F;
}

inline std::array<float, 3> color_of(float probability) {
  return {0.1F + (0.9F * probability), 0.5F, 1 - (0.9F * probability)};
}

/// The prediction at each point of a square, as RGB floats.
inline std::vector<float> paint(const Network& network, std::size_t side) {
  std::vector<float> pixels;
  for (std::size_t cell = 0; cell < side * side; ++cell) {
    const auto color =
        color_of(network.predict(coordinate(cell % side, side), coordinate(cell / side, side)));
    pixels.insert(pixels.end(), color.begin(), color.end());
  }
  return pixels;
}

/// The same as a landscape.
inline rs::Mesh landscape(const Network& network, std::size_t side) {
  std::vector<float> vertices;
  std::vector<std::size_t> faces;
  for (std::size_t cell = 0; cell < side * side; ++cell) {
    const float x = coordinate(cell % side, side);
    const float y = coordinate(cell / side, side);
    vertices.insert(vertices.end(), {x, y, network.predict(x, y)});
    if (cell % side < side - 1 && cell / side < side - 1) {
      faces.insert(faces.end(),
                   {cell, cell + 1, cell + side, cell + 1, cell + side + 1, cell + side});
    }
  }
  const std::size_t triangles = faces.size() / 3;
  return {.vertices = {std::move(vertices), {side * side, 3}},
          .faces = {std::move(faces), {triangles, 3}},
          .colors = {paint(network, side), {side * side, 3}}};
}

inline rs::PrCurve precision_and_recall(const Network& network, std::span<const Sample> samples) {
  std::vector<bool> labels;
  std::vector<float> predictions;
  for (const Sample& sample : samples) {
    labels.push_back(sample.label);
    predictions.push_back(network.predict(sample.x, sample.y));
  }
  return {labels, std::move(predictions)};
}

/// Where the hidden layer puts each sample.
inline rs::Embedding hidden_space(const Network& network, std::span<const Sample> samples) {
  std::vector<float> vectors;
  rs::LabelColumn labels{.name = "spiral"};
  for (const Sample& sample : samples) {
    const auto active = network.activations(sample.x, sample.y);
    vectors.insert(vectors.end(), active.begin(), active.end());
    labels.labels.emplace_back(sample.label ? "orange" : "blue");
  }
  return {.vectors = {std::move(vectors), {samples.size(), Network::hidden}}, .columns = {labels}};
}

/// A tone whose pitch follows a curve of losses.
inline std::vector<float> sonify(std::span<const double> losses, int sample_rate) {
  std::vector<float> samples;
  double phase = 0;
  for (const double loss : losses) {
    for (int i = 0; i < sample_rate / 15; ++i) {
      phase += 2 * std::numbers::pi * (220 + (900 * loss)) / sample_rate;
      samples.push_back(static_cast<float>(0.3 * std::sin(phase)));
    }
  }
  return samples;
}

/// The network as a serialized GraphDef. A real program gets one from its framework.
inline std::string graph_def() {
  // A string field of protobuf's wire format, for lengths below 128.
  const auto field = [](int number, const std::string& bytes) {
    return std::string{static_cast<char>((number * 8) + 2), static_cast<char>(bytes.size())} +
           bytes;
  };
  std::string graph;
  std::string input;
  for (const auto& [name, operation] : {std::pair("point", "Placeholder"),
                                        {"hidden/affine", "MatMul"},
                                        {"hidden/tanh", "Tanh"},
                                        {"output/affine", "MatMul"},
                                        {"output/sigmoid", "Sigmoid"}}) {
    graph += field(1, field(1, name) + field(2, operation) + input);
    input = field(3, name);
  }
  return graph;
}

/// The network in the JSON that Keras saves.
inline constexpr const char* keras_json = R"({"class_name": "Sequential", "config": {
  "name": "spirals", "layers": [
    {"class_name": "InputLayer", "config": {"name": "point", "dtype": "float32"}},
    {"class_name": "Dense", "config": {"name": "hidden", "dtype": "float32", "units": 32}},
    {"class_name": "Dense", "config": {"name": "output", "dtype": "float32", "units": 1}}]}})";

}  // namespace spirals
