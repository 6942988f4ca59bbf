#include <cmath>
#include <cstdint>
#include <fstream>
#include <sstream>
#include <string>

#include "scenarios.hpp"

namespace scenarios {
namespace {

std::string read_input(const path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream(file, std::ios::binary).rdbuf();
  return bytes.str();
}

/// An array of bytes that the tests compute too.
rs::ArrayView speckle(const rs::Dims& shape) {
  std::int64_t size = 1;
  for (const std::int64_t extent : shape) {
    size *= extent;
  }
  std::vector<std::uint8_t> bytes(static_cast<std::size_t>(size));
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = static_cast<std::uint8_t>(i * 37 % 251);
  }
  return {std::move(bytes), shape};
}

void histograms(const rs::Writer& writer) {
  const std::array<std::uint16_t, 4> halves{0x3C00, 0x4000, 0x4200, 0x7E00};  // 1, 2, 3, NaN
  writer.histogram("float16", {halves.data(), rs::DType::float16, {4}}, 0, {.buckets = 2});
  writer.histogram("edges", speckle({10, 50}), 0, {.edges = {0, 10, 100, 250}});
  writer.histogram_counts("counts", {.edges = {0, 1, 2, 4, 8}, .counts = std::vector{0, 5, 0, 7}},
                          0);
}

void images(const rs::Writer& writer, const path& inputs) {
  writer.image("hw", speckle({5, 7}), 0);
  writer.image("hwc", speckle({5, 7, 3}), 0);
  writer.image("chw", speckle({4, 5, 7}), 0);
  writer.image("told", speckle({3, 5, 4}), 0, {.channels = rs::Channels::first});
  writer.image("float", {wave(105, 0.5), {5, 7, 3}}, 0);
  writer.image("normalized", {wave(35), {5, 7}}, 0, {.normalize = true});
  writer.image("grid", speckle({3, 3, 5, 7}), 0, {.columns = 2, .padding = 1});
  writer.images("batch", speckle({3, 5, 7, 3}), 0);
  writer.image("late", speckle({0, 7, 3}), 0);
  writer.image("late", speckle({5, 7, 3}), 1);
  for (const std::string format : {"png", "jpeg", "gif", "bmp"}) {
    rs::Group(writer, "figure").figures({{format, read_input(inputs / format)}}, 0);
  }
  writer.video("video", speckle({4, 3, 5, 7}), 0, {.fps = 25});
  writer.video("videos", speckle({2, 4, 5, 7, 1}), 0);
  const std::string photo = read_input(inputs / "photo");
  writer.video("colorful", {photo.data(), rs::DType::uint8, {1, 64, 64, 3}}, 0);
}

void sounds(const rs::Writer& writer) {
  writer.audio("mono", wave(100, 0.5), 0, {.sample_rate = 8000});
  writer.audio("stereo", {wave(100, 0.5), {2, 50}}, 0);
  writer.audio("pcm", {std::vector<std::int16_t>{1, -2, 32767, -32768, 5, 6}, {3, 2}}, 0);
  writer.audio("silence", std::vector<float>(), 0);
}

void tensors(const rs::Writer& writer, const path& inputs) {
  const float half = 0.5;
  writer.write("tensor/scalar", {&half, rs::Dims()}, 3,
               {.plugin = "scalars", .description = "*why*"});
  writer.write("tensor/table", rs::StringTensor{{"a", "b", "c", "d\xff"}, {{2, 2}}}, 0,
               {.plugin = "text"});
  writer.write("tensor/own", speckle({2, 3}), 0,
               {.plugin = "own", .content = "v1", .data_class = rs::DataClass::tensor});
  writer.write_raw_pb(read_input(inputs / "summary"), 7);
  writer.write_raw_pb({}, 8);
  writer.scalar("loss", 0.1, 0);
  writer.scalar("loss", 1 / 3.0, 1);
}

void others(const rs::Writer& writer, const path& inputs) {
  const std::vector<double> predictions = wave(3000, 0.2);
  std::vector<bool> labels(predictions.size());
  for (std::size_t i = 0; i < predictions.size(); ++i) {
    labels[i] = i % 3 == 0;
  }
  writer.pr_curve("pr", {labels, predictions, speckle({3000}), 11}, 0);
  writer.mesh("mesh",
              {.vertices = {wave(12), {4, 3}},
               .faces = rs::ArrayView(std::vector<std::int64_t>{0, 1, 2, 1, 2, 3}, {2, 3}),
               .colors = speckle({4, 3})},
              0);
  writer.custom_scalars(
      {{"Fit", {rs::LineChart{"Losses", {"loss"}}, rs::MarginChart{"Band", "m", "lo", "hi"}}}});
  writer.graph(read_input(inputs / "graph"));
  writer.keras_model(read_input(inputs / "keras"));
  writer.hparams({{"lr", 0.01},
                  {"layers", 3},
                  {"name", "损失"},
                  {"bn", false},
                  {"clip", HUGE_VAL},
                  {"seed", ~0ULL}});
  writer.artifact("model <b>|*1*", inputs / "graph", {.type = "model", .aliases = {"best"}});
  rs::log_config(writer, "# a: **1**\n\n    <script>&amp;</pre>\n- b_c_d");
  rs::log_model_statistics(writer, {{"w", wave(50), wave(50, 2)}}, 0);
}

void embeddings(const rs::Writer& writer) {
  writer.embedding("../a \"b\"",
                   {.vectors = {wave(10), {5, 2}},
                    .columns = {{"word", {"a\tb", "c\nd", "\u3000", "é", "e"}},
                                {"n", {"1", "2", "3", "4", "5"}}},
                    .sprite = speckle({5, 2, 6, 3})},
                   0);
}

}  // namespace

bool dashboards(const path& directory) {
  // An earlier life of the run, whose embedding must stay listed.
  rs::Writer(directory).embedding(
      "old", {{std::vector<float>{0, 0, 2, 2}, {2, 2}}, {{"", {"x", "y"}}}}, 12);
  const rs::Writer writer(directory, {.exact_scalars = true});
  const path inputs = directory.parent_path() / "inputs";
  histograms(writer);
  images(writer, inputs);
  sounds(writer);
  tensors(writer, inputs);
  others(writer, inputs);
  embeddings(writer);
  return writer.sync().ok() && writer.close().ok();
}

}  // namespace scenarios
