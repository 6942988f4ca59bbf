#include <cmath>

#include "format/raw_summary.hpp"
#include "media/image_header.hpp"
#include "support/fixture.hpp"
#include "support/property.hpp"

namespace ringscribe::test {
namespace {

class Kinds : public RunTest {
 protected:
  template <class T = float>
  static ArrayView zeros(const Dims& shape) {
    static const T zero = 0;
    return {&zero, shape, std::vector<int>(shape.size(), 0)};
  }

  /// Expects a call to throw, naming the tag `t` and `part`, and to write nothing.
  void refused(const std::function<void(const Writer&)>& call, const std::string& part) {
    const Writer fresh(root / std::to_string(++refusals));
    EXPECT_THAT(refusal([&] { call(fresh); }), AllOf(HasSubstr("\"t\""), HasSubstr(part)));
    EXPECT_EQ(fresh.stats().accepted, 0);
    fresh.close();
    EXPECT_THAT(read_events(fresh.directory()), SizeIs(1));
    EXPECT_THAT(files_in(fresh.directory(), ""), SizeIs(1));
  }

  /// One call of every kind. Returns how many recorded.
  std::ptrdiff_t record_every_kind() {
    wire::Summary raw;
    raw.add_values()->mutable_histogram();
    return std::ranges::count(
        std::array{writer.histogram_counts("c", {{0, 1}, zeros({1})}, 0),
                   writer.image("i", zeros({2, 2}), 0), writer.images("is", zeros({2, 2, 2}), 0),
                   writer.encoded_image("e", "GIF89a" + std::string(30, 'x'), 0),
                   writer.video("v", zeros({2, 2, 2}), 0), writer.audio("a", zeros({2}), 0),
                   writer.pr_curve("p", {zeros({2}), zeros({2})}, 0),
                   writer.mesh("m", {zeros({2, 3})}, 0), writer.embedding("b", {zeros({2, 2})}, 0),
                   writer.write("w", zeros({2}), 0), writer.write("s", StringTensor{{"x"}}, 0),
                   writer.write_raw_pb(raw.SerializeAsString(), 0), writer.hparams({{"lr", 1}}),
                   writer.custom_scalars({}), writer.graph({}), writer.keras_model("{}"),
                   writer.artifact("self", files_in(run).at(0))},
        true);
  }

  Writer writer{run};
  int refusals = 0;
};

TEST_F(Kinds, EveryKindObeysRecordIfAndIsCounted) {
  {
    const RecordIf off(false);
    EXPECT_EQ(record_every_kind(), 0);
  }
  // A raw summary has no tag of its own to be listed under.
  EXPECT_THAT(writer.series(),
              AllOf(SizeIs(16), testing::Each(testing::Field(&SeriesInfo::skipped, 1))));
  EXPECT_EQ(record_every_kind(), 17);
  EXPECT_TRUE(writer.close().ok());
  EXPECT_THAT(writer.stats(), testing::FieldsAre(17, 17, 0, 0, 0, testing::_));
  EXPECT_THAT(read_events(run), SizeIs(17));  // With the version, and without the embedding.
}

TEST_F(Kinds, WrongImagesAndClipsAreRefused) {
  refused([](auto& w) { w.image("t", zeros({5, 7, 2}), 0); }, "1, 3 or 4 channels");
  refused([](auto& w) { w.image("t", zeros({5}), 0); }, "got float32[5]");
  refused([](auto& w) { w.image("t", zeros<int>({5, 7}), 0); }, "uint8, bool or floating");
  refused([](auto& w) { w.image("t", zeros({5, 7, 3}), 0, {.channels = Channels::first}); }, "CHW");
  refused([](auto& w) { w.image("t", zeros({5, 7}), 0, {.columns = 0}); }, "at least 1 column");
  refused([](auto& w) { w.image("t", zeros({1, 2'000'000}), 0); }, "1000000 pixels on a side");
  refused([](auto& w) { w.images("t", zeros({5, 7}), 0); }, "NHWC");
  refused([](auto& w) { w.encoded_image("t", std::string(99, 'x'), 0); }, "PNG, JPEG");
  refused([](auto& w) { w.video("t", zeros({5, 7}), 0); }, "THWC");
  refused([](auto& w) { w.video("t", zeros({2, 5, 7}), 0, {.fps = NAN}); }, "fps");
  refused([](auto& w) { w.audio("t", zeros({5, 7}), 0); }, "1 or 2 channels");
  refused([](auto& w) { w.audio("t", zeros<int>({5}), 0); }, "int16 or floating");
  refused([](auto& w) { w.audio("t", zeros({5}), 0, {.sample_rate = 0}); }, "sample rate");
}

TEST_F(Kinds, OtherWrongShapesAreRefused) {
  refused([](auto& w) { w.histogram_counts("t", {{0, 1}, zeros({2})}, 0); }, "1 counts");
  refused([](auto& w) { w.pr_curve("t", {zeros({2}), zeros({3})}, 0); }, "as many predictions");
  refused([](auto& w) { w.pr_curve("t", {.thresholds = 1}, 0); }, "thresholds");
  refused([](auto& w) { w.mesh("t", {zeros({4, 2})}, 0); }, "[count, 3]");
  refused([](auto& w) { w.mesh("t", {zeros({4, 3}), zeros({1, 3})}, 0); }, "integer faces");
  refused([](auto& w) { w.mesh("t", {zeros({4, 3}), {}, zeros({3, 3})}, 0); }, "colors shaped");
  refused([](auto& w) { w.mesh("t", {.vertices = zeros({4, 3}), .config = "{"}, 0); }, "JSON");
  refused([](auto& w) { w.embedding("t", {zeros({4})}, 0); }, "[count, dimensions]");
  refused([](auto& w) { w.embedding("t", {zeros({4, 2}), {{"c", {"a"}}}}, 0); }, "4 labels");
  refused([](auto& w) { w.embedding("t", {zeros({4, 2}), {}, zeros({3, 8, 8})}, 0); }, "4 thumb");
  refused([](auto& w) { w.write("t", zeros<double>({}), 0, {"scalars"}); }, "float32[]");
  refused([](auto& w) { w.write("t", StringTensor{{"a"}, {{2}}}, 0); }, "shape of 1 strings");
  refused([](auto& w) { w.write("t", zeros({4}), 0, {"histograms"}); }, "left edge");
  refused([](auto& w) { w.write("t", zeros({4}), 0, {"images"}); }, "StringTensor");
  writer.mesh("m", {zeros({2, 4, 3})}, 0);
  EXPECT_THAT(refusal([&] { writer.mesh("m", {zeros({4, 3})}, 1); }), HasSubstr("a batch of 2"));
  refused([](auto& w) { w.keras_model("{", "t"); }, "JSON");
  EXPECT_THAT(refusal([&] { writer.graph({"\x0a\x7f", 2}); }), HasSubstr("GraphDef"));
  EXPECT_THAT(refusal([&] { writer.hparams({{"a", 1}, {"a", 2}}); }), HasSubstr("given twice"));
}

TEST_F(Kinds, NonFiniteAndEmptyDataIsRecordedAndCounted) {
  const std::vector<float> values{NAN, INFINITY, 0.5};
  writer.image("image", {values, {1, 3}}, 0, {.normalize = true});
  writer.audio("audio", values, 0);
  writer.mesh("mesh", {{values, {1, 3}}}, 0);
  writer.embedding("embedding", {{values, {1, 3}}}, 0);
  writer.histogram_counts("counts", {{0, 1, 2, 3}, values}, 0);
  writer.pr_curve("pr", {values, values, values}, 0);
  EXPECT_THAT(writer.series(), testing::Each(testing::Field(&SeriesInfo::non_finite, 2)));
  EXPECT_TRUE(writer.video("video", zeros({0, 4, 4}), 1) && writer.pr_curve("pr", {}, 1) &&
              writer.embedding("embedding", {zeros({0, 3})}, 1) &&
              writer.mesh("mesh", {zeros({0, 3})}, 1));
  EXPECT_TRUE(writer.close().ok());
  EXPECT_EQ(writer.stats().written, 10);
  for (const std::string tag : {"image", "audio", "mesh", "embedding", "counts", "pr"}) {
    EXPECT_THAT(scalars_of(read_points(run, tag + "/non_finite")), ElementsAre(2)) << tag;
  }
}

TEST_F(Kinds, AnEndlessListOfScalarsIsRefused) {
  const auto endless = std::views::iota(0) |
                       std::views::transform([](int number) { return std::pair("x", number); });
  EXPECT_THAT(refusal([&] { writer.scalars(endless, 0); }), HasSubstr("at most 1000000 tags"));
  EXPECT_EQ(writer.stats().accepted, 0);
}

TEST_F(Kinds, RawSummariesAreWrittenAsOneEventOutsideNameScopes) {
  wire::Summary raw;
  for (const char* const tag : {"a", "b"}) {
    wire::Value& value = *raw.add_values();
    value.set_tag(tag);
    value.set_simple_value(1);
  }
  const NameScope name("scope");
  const auto as_default = writer.as_default(4);
  EXPECT_TRUE(write_raw_pb(raw.SerializeAsString()));
  EXPECT_TRUE(write_raw_pb({}));
  EXPECT_TRUE(write("own", zeros({1})));
  EXPECT_THAT(tags_of(flushed(writer)), ElementsAre("a", "b", "own"));
  const auto events = read_events(run);
  EXPECT_EQ(events.at(1).summary().SerializeAsString(), raw.SerializeAsString());
  EXPECT_TRUE(events.at(2).has_summary());
}

TEST_F(Kinds, RawSummariesThatWouldStopALoaderAreRefused) {
  const auto problem = [&](std::string_view bytes) {
    return refusal([&] { writer.write_raw_pb(bytes, 0); });
  };
  EXPECT_THAT(problem("not a summary"), HasSubstr("do not parse"));
  EXPECT_THAT(problem("\x0a\x03\x0a\x01\xff"), HasSubstr("do not parse"));  // The tag's UTF-8.
  EXPECT_THAT(problem("\x0a\x05\x4a\x03\x1a\x01\xff"),
              HasSubstr("do not parse"));                            // A description's.
  EXPECT_THAT(problem("\x0a\x02\x10\x01"), HasSubstr("wire type"));  // A float as a varint.
  EXPECT_THAT(problem("\x0a\x05\x42\x03\x7a\x01x"), HasSubstr("variant"));
  EXPECT_EQ(writer.stats().accepted, 0);
  const RecordIf off(false);
  EXPECT_FALSE(writer.write_raw_pb(std::string("not a summary"), 0));
}

TEST_F(Kinds, OurOwnSummariesPassAsRawOnes) {
  record_every_kind();
  writer.close();
  for (const wire::Event& event : read_events(run)) {
    wire::Summary parsed;
    EXPECT_EQ(detail::parse_raw_summary(event.summary().SerializeAsString(), parsed), "");
  }
}

TEST(ImageHeader, AnyBytesGiveNothingOrAPositiveSize) {
  check_property([](const std::string& rest) {
    const auto start = *rc::gen::element<std::string>("\xFF\xD8\xFF", "\xFF\xD8\xFF\xC0", "BM",
                                                      "GIF89a", "\x89PNG\r\n\x1A\n");
    const auto size = detail::read_image_size(start + rest);
    const auto [height, width] = size.value_or(detail::ImageSize{1, 1});
    RC_ASSERT(std::min(height, width) > 0);
  });
}

}  // namespace
}  // namespace ringscribe::test
