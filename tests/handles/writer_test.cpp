#include <cmath>
#include <fstream>
#include <map>

#include "os/clock.hpp"
#include "support/fixture.hpp"

namespace ringscribe::test {
namespace {

using Writing = RunTest;
using testing::FieldsAre;

template <class S>
concept TakesStep = requires(Writer writer, S step) { writer.scalar("x", 1, step); };
template <class S>
concept SetsStep = requires(S step) { set_step(step); } ||
                   requires(Writer writer, S step) { writer.set_step(step); };
static_assert(TakesStep<int> && TakesStep<std::size_t> && TakesStep<int (*)()> && SetsStep<int>);
static_assert(!TakesStep<double> && !TakesStep<float> && !TakesStep<bool> && !SetsStep<double>);
static_assert(!TakesStep<double (*)()> && !TakesStep<std::reference_wrapper<const double>>);

TEST_F(Writing, ScalarsKeepTheirValuesStepsAndTags) {
  const Writer writer(run);
  const std::string odd("损失/é [a b]\0c", 18);
  writer.scalar("x", 0, 0);
  writer.scalar(odd, NAN, -5);
  writer.scalar("", -HUGE_VAL, std::int64_t{1} << 62);
  const auto points = flushed(writer);
  EXPECT_THAT(tags_of(points), ElementsAre("x", odd, ""));
  EXPECT_THAT(steps_of(points), ElementsAre(0, -5, std::int64_t{1} << 62));
  EXPECT_THAT(scalars_of(points), ElementsAre(0, testing::IsNan(), -HUGE_VALF));
  EXPECT_TRUE(points[0].value.has_simple_value());
}

TEST_F(Writing, OpenReturnsWhatTheConstructorWouldThrow) {
  std::ofstream(root / "file") << "in the way";
  Writer writer;
  EXPECT_EQ(writer.open(root / "file/run").code(), std::errc::not_a_directory);
  EXPECT_FALSE(writer.enabled());
  ASSERT_TRUE(writer.open(run).ok());
  const Status refused = writer.open(default_runtime(), run, {.disk_budget = 1});
  EXPECT_EQ(refused.code(), std::errc::invalid_argument);
  EXPECT_THAT(refused.message(), testing::StartsWith("disk_budget"));
  writer.scalar("x", 1, 0);
  EXPECT_THAT(scalars_of(flushed(writer)), ElementsAre(1));
}

TEST_F(Writing, TagsAreComparedByTheirBytes) {
  const Writer writer(run);
  std::string tag = "a";
  writer.scalar(tag, 1, 0);
  tag[0] = 'b';
  writer.scalar(tag, 2, 0);
  EXPECT_THAT(tags_of(flushed(writer)), ElementsAre("a", "b"));
}

TEST_F(Writing, AGroupOfAnySizeIsOneEventAndOneCall) {
  const Writer writer(Runtime({.ring_bytes = 1024}), run);
  EXPECT_TRUE(writer.scalars({{"loss", 0.25}, {"epoch", 3}, {"lr", 0.5F}, {"n", 7UL}}, 0));
  std::map<std::string, double> many;
  for (int index = 0; index < 1000; ++index) {
    many[std::to_string(index)] = index;
  }
  EXPECT_TRUE(writer.scalars([&] { return many; }, 1));
  EXPECT_FALSE(writer.scalars({}, 2));
  writer.close();
  const auto events = read_events(run);
  ASSERT_THAT(events, SizeIs(3));
  EXPECT_THAT(events[1].summary().values(), SizeIs(4));
  EXPECT_THAT(events[2].summary().values(), SizeIs(1000));
  EXPECT_THAT(scalars_of(read_points(run, "999")), ElementsAre(999));
  EXPECT_EQ(writer.stats().written, 2);
}

TEST_F(Writing, AGroupWithABadTagWritesNothing) {
  const Writer writer(run);
  EXPECT_THAT(refusal([&] { writer.scalars({{"good", 1}, {"bad\xff", 2}}, 0); }),
              HasSubstr(R"("bad\xff" is not valid UTF-8)"));
  writer.scalars({{"next", 1}}, 1);
  EXPECT_THAT(tags_of(flushed(writer)), ElementsAre("next"));
}

TEST_F(Writing, ArraysAndTextAreCopiedAtTheCall) {
  const Writer writer(run);
  std::vector<double> values{1, 2, 3};
  std::string note = "**hi** \xff";
  writer.histogram("double", values, 0, {.buckets = 2});
  writer.histogram("moved", std::vector<float>{1, 2, 3}, 0);
  writer.histogram("empty", std::span<const float>(), 0);
  writer.text("note", note, 0);
  values.assign(3, 100);
  note.assign(note.size(), 'x');
  const auto points = flushed(writer);
  ASSERT_THAT(points, SizeIs(4));
  EXPECT_THAT(points[0].value.histogram().counts(), ElementsAre(1, 2));
  EXPECT_EQ(points[1].value.histogram().sum(), 6);
  EXPECT_TRUE(points[2].value.has_histogram());
  EXPECT_THAT(points[3].value.tensor().strings(), ElementsAre("**hi** \xEF\xBF\xBD"));
}

TEST_F(Writing, ALazyValueMayLogOrThrow) {
  const Writer writer(run);
  writer.scalar("outer", [&] { return writer.scalar("inner", 1, 0); }, 0);
  EXPECT_EQ(
      refusal([&] { writer.scalar("x", []() -> int { throw std::invalid_argument("own"); }, 0); }),
      "own");
  EXPECT_THAT(tags_of(flushed(writer)), ElementsAre("inner", "outer"));
  EXPECT_EQ(writer.stats().accepted, 2);
}

TEST_F(Writing, TheWallTimeIsThatOfTheCallUnlessOneIsGiven) {
  for (const Clock clock : {Clock::precise, Clock::coarse}) {
    const Writer writer(run / std::to_string(static_cast<int>(clock)), {.clock = clock});
    const ScalarSeries series = writer.scalar_series("x");
    const double before = detail::unix_seconds();
    series.record(1, 0);
    const double after = detail::unix_seconds();
    series.record(1, Step(1).at(12.5));
    writer.text("t", "x", Step(2).at(std::chrono::system_clock::from_time_t(99)));
    const auto points = flushed(writer);
    EXPECT_GE(points[0].wall_time, before - (clock == Clock::coarse ? 1 : 1e-3));
    EXPECT_LE(points[0].wall_time, after + 1e-3);
    EXPECT_EQ(points[1].wall_time, 12.5);
    EXPECT_EQ(points[2].wall_time, 99);
  }
  EXPECT_THAT(refusal([] { std::ignore = Step(0).at(NAN); }), HasSubstr("must be finite"));
}

TEST_F(Writing, ASeriesKeepsItsWriterAndRuntimeAliveAndTheLastHandleCloses) {
  ScalarSeries series = Writer(Runtime(), run).scalar_series("x");
  EXPECT_TRUE(series.record(1, 0));
  series = {};
  EXPECT_THAT(read_points(run), SizeIs(1));
  EXPECT_FALSE(series.record(1, 1));
}

TEST_F(Writing, CallsAfterCloseReturnFalseAndAreWarnedOfOnce) {
  Messages messages;
  const Writer writer(run, messages.collect());
  const ScalarSeries series = writer.scalar_series("x");
  series.record(1, 0);
  EXPECT_TRUE(writer.close().ok());
  EXPECT_FALSE(series.record(1, 1));
  EXPECT_FALSE(writer.text("t", "late", 1));
  EXPECT_TRUE(writer.flush().ok() && writer.sync().ok() && writer.close().ok());
  EXPECT_THAT(writer.stats(), FieldsAre(1, 1, 0, 0, 0, testing::_));
  EXPECT_THAT(messages.warnings(), ElementsAre(HasSubstr("closed writer")));
}

TEST_F(Writing, ADisabledWriterDoesNothing) {
  const Writer writer = Writer::disabled();
  const auto must_not_run = [] {
    ADD_FAILURE();
    return 0;
  };
  EXPECT_FALSE(writer.scalar("x", must_not_run));
  EXPECT_FALSE(writer.scalar_series("x").record(1, 0));
  EXPECT_FALSE(writer.scalars({{"x", 1}}));
  EXPECT_TRUE(writer.flush().ok() && writer.close().ok());
  EXPECT_THAT(writer.stats(), FieldsAre(0, 0, 0, 0, 0, testing::_));
  EXPECT_THAT(writer.series(), IsEmpty());
}

TEST_F(Writing, ItListsItsSeriesEvenThoseKeptOff) {
  const Writer writer(run);
  std::ignore = writer.scalar_series("unused");
  writer.histogram("h", std::vector<float>{1, NAN, INFINITY}, 0);
  on_threads(1, [&](int) {
    const RecordIf gate(every_n_steps(2));
    for (int step = 0; step < 5; ++step) {
      writer.scalar("a", 1, step);
    }
  });
  const RecordIf off(false);
  writer.scalars({{"not looked at", 1}}, 0);
  writer.text("off", "never", 0);
  EXPECT_THAT(writer.series(), ElementsAre(FieldsAre("unused", Kind::scalar, 0, 0, 0),
                                           FieldsAre("h", Kind::histogram, 1, 0, 2),
                                           FieldsAre("a", Kind::scalar, 3, 2, 0),
                                           FieldsAre("off", Kind::text, 0, 1, 0)));
}

TEST_F(Writing, MistakesInACallThrowWithTheTagAndWriteNothing) {
  const Writer writer(run);
  std::ignore = writer.scalar_series("x");
  const std::vector<float> values(3);
  EXPECT_THAT(refusal([&] { writer.scalar("x", 1); }), HasSubstr("no step for \"x\""));
  EXPECT_THAT(refusal([&] { writer.text("x", "", 0); }), HasSubstr("\"x\" holds scalar"));
  EXPECT_THAT(refusal([&] { writer.scalar(std::string(1 << 20, 'a'), 1, 0); }),
              AllOf(HasSubstr("longer than 16384 bytes"), SizeIs(testing::Lt(500))));
  EXPECT_THAT(refusal([&] { writer.histogram("h", values, 0, {.buckets = -1}); }),
              HasSubstr("histogram \"h\": expected 1 to"));
  EXPECT_THAT(refusal([&] { writer.histogram("h", values, 0, {.edges = {1, 1}}); }),
              HasSubstr("each greater"));
  EXPECT_THAT(refusal([&] { writer.histogram("h", {values.data(), {1LL << 30}, {0}}, 0); }),
              HasSubstr("at most 1 GiB"));
  EXPECT_THAT(flushed(writer), IsEmpty());
  EXPECT_EQ(writer.stats().accepted, 0);
}

TEST_F(Writing, MistakesInTheSetUpThrowWithTheCause) {
  EXPECT_THAT(refusal([] { const Writer writer("memory://bucket/run"); }), HasSubstr("is a URL"));
  EXPECT_THAT(refusal([] { const Writer writer(""); }), HasSubstr("is empty"));
  EXPECT_THAT(refusal([&] { const Writer writer(run, {.flush_interval = {}}); }),
              HasSubstr("flush_interval"));
  EXPECT_THAT(refusal([] { const Runtime runtime({.ring_bytes = 8}); }), HasSubstr("ring_bytes"));
  EXPECT_FALSE(exists(run));
  std::ofstream(run) << "a file";
  EXPECT_THAT([&] { const Writer writer(run / "below"); },
              testing::ThrowsMessage<std::system_error>(
                  AllOf(HasSubstr(run.native()), HasSubstr("Not a directory"))));
}

using ListedSeries = RunTest;

TEST_F(ListedSeries, ARawSummaryIsListedUnderItsOwnTags) {
  wire::Summary summary;
  summary.add_values()->set_tag("raw");
  summary.mutable_values(0)->set_simple_value(1);
  const Writer writer(run);
  writer.write_raw_pb(summary.SerializeAsString(), 0);
  EXPECT_THAT(writer.series(), ElementsAre(testing::Field(&SeriesInfo::tag, "raw")));
}

}  // namespace
}  // namespace ringscribe::test
