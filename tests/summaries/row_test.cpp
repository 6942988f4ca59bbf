#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <random>

#include "enqueue/late_array.hpp"
#include "media/elements.hpp"
#include "support/fixture.hpp"
#include "support/reading.hpp"

namespace ringscribe::test {
namespace {

using RowCalls = RunTest;

std::vector<std::string> numbered(std::size_t count) {
  std::vector<std::string> tags(count);
  for (std::size_t i = 0; i < count; ++i) {
    tags[i] = 't' + std::to_string(i) + std::string(i % 150, 'x');
  }
  return tags;
}

std::vector<std::string> serialized_events(const std::filesystem::path& directory) {
  std::vector<std::string> all;
  for (const wire::Event& event : read_events(directory)) {
    if (event.has_summary()) {
      all.push_back(event.SerializeAsString());
    }
  }
  return all;
}

TEST_F(RowCalls, WriteWhatScalarsWouldForAnyWidthDtypeAndLayout) {
  std::mt19937 random(1);
  // The ring wraps often, and the widest do not fit it.
  const Writer rows(Runtime({.ring_bytes = 16384}), run);
  const Writer reference(root / "reference");
  std::int64_t step = -50;
  for (const std::size_t width : {1U, 3U, 7U, 8U, 9U, 30U, 33U, 200U, 1500U}) {
    const std::vector<std::string> tags = numbered(width);
    const Row row = rows.row(tags);
    std::vector<std::uint8_t> bytes((16 * width) + 8);
    for (int round = 0; round < 60; ++round, ++step) {
      std::ranges::generate(bytes, [&] { return random() % 60; });
      const auto dtype = static_cast<DType>(round / 4 % 13);
      const ArrayView values(&bytes[random() % 2 * detail::element_size(dtype)], dtype, {width},
                             {round % 4 == 3 ? 2 : 1});
      const std::vector<double> numbers = detail::converted<double>(values);
      std::vector<NamedScalar> named;
      named.reserve(width);
      for (std::size_t i = 0; i < width; ++i) {
        named.emplace_back(tags[i], numbers[i]);
      }
      ASSERT_TRUE(row.record(values, Step(step).at(1e9)));
      reference.scalars(named, Step(step).at(1e9));
    }
  }
  ASSERT_TRUE(rows.close().ok() && reference.close().ok());
  EXPECT_THAT(serialized_events(run), SizeIs(9 * 60));
  EXPECT_TRUE(serialized_events(run) == serialized_events(root / "reference"));
}

TEST_F(RowCalls, KeepEveryValueWhileTheDrainerOvertakesTheirCopying) {
  constexpr int steps = sanitized ? 100 : 1000;
  const Writer writer(run);
  on_threads(3, [&](int index) {
    const auto width = 20 + (static_cast<std::size_t>(index) * 1001);
    const Row row = writer.worker({.prefix = std::to_string(index)}).row(numbered(width));
    std::vector<float> values(width + 1);
    for (int step = 0; step < steps; ++step) {
      std::iota(values.begin(), values.end(), static_cast<float>(step - (step % 2)));
      row.record(std::span(values).subspan(static_cast<std::size_t>(step % 2), width), step);
      writer.request_flush();
    }
  });
  ASSERT_TRUE(writer.close().ok());
  EXPECT_EQ(writer.stats().written, 3 * steps);
  Reader reader(run);
  std::size_t right = 0;
  while (const Event* const event = reader.next()) {
    for (auto expected = static_cast<double>(event->step);
         const EventValue& value : event->values) {
      right += value.number == expected++ ? 1U : 0U;
    }
  }
  EXPECT_EQ(right, steps * (20 + 1021 + 2022));
}

TEST_F(RowCalls, ShareTheirTagsWithOtherCallsUnderTheOneRule) {
  Messages messages;
  const Writer writer(run, messages.collect());
  const Row row = writer.row({"a", "b"});
  const Row other = writer.row({"b", "c"});
  for (int step = 0; step < 4; ++step) {
    row.record({1, 10}, step);
  }
  writer.scalar("a", 3, 3);
  other.record({20, 5}, 3);
  row.record({7, 8}, 4);
  ASSERT_TRUE(writer.resume_from(4).ok());
  row.record({4, 40}, 4);
  row.record({5, 50}, 5);
  ASSERT_TRUE(writer.close().ok());
  EXPECT_THAT(read_tag(run, "a").numbers, ElementsAre(1, 1, 1, 2, 4, 5));
  EXPECT_THAT(read_tag(run, "b").numbers, ElementsAre(10, 10, 10, 15, 40, 50));
  EXPECT_THAT(read_tag(run, "c").numbers, ElementsAre(5));
}

TEST_F(RowCalls, OfSeveralThreadsAreReducedForEachTag) {
  const Writer writer(run);
  const Row plain = writer.row({"mean"});
  const Row summed = writer.row({"x", "y"}, {.reduce = Reduce::sum});
  const Row windowed = writer.row({"w", "v"}, {.window = {.steps = 50}});
  on_threads(3, [&](int index) {
    for (int step = 0; step < 100; ++step) {
      plain.record(std::array{index + step}, step);
      summed.record(std::array{index, step}, step);
      windowed.record(std::array{index, step}, step);
    }
  });
  ASSERT_TRUE(writer.close().ok());
  std::vector<double> means(100);
  std::iota(means.begin(), means.end(), 1);
  EXPECT_EQ(read_tag(run, "mean").numbers, means);
  EXPECT_EQ(read_tag(run, "x").numbers, std::vector<double>(100, 3));
  EXPECT_EQ(read_tag(run, "y").numbers.back(), 297);
  EXPECT_THAT(read_tag(run, "w/max").numbers, ElementsAre(2, 2));
  EXPECT_THAT(read_tag(run, "v").numbers, ElementsAre(24.5, 74.5));
}

TEST_F(RowCalls, AskTheirRuleOnceAndCountForEachTag) {
  const Writer writer(run);
  int asked = 0;
  int evaluated = 0;
  const NameScope scope("s");
  const Row row =
      writer.row({"a", "b"}, {.record_if = [&](std::int64_t step) { return ++asked, step < 2; }});
  for (int step = 0; step < 5; ++step) {
    EXPECT_EQ(row.record([&] { return ++evaluated, std::vector{1, 2}; }, step), step < 2);
  }
  EXPECT_EQ(std::pair(asked, evaluated), std::pair(5, 2));
  const std::vector<SeriesInfo> all = writer.series();
  ASSERT_THAT(all, SizeIs(2));
  EXPECT_EQ(std::tuple(all[1].tag, all[1].recorded, all[1].skipped), std::tuple("s/b", 2U, 3U));
}

TEST_F(RowCalls, TakeLateValuesAndMasks) {
  const Writer writer(run);
  const Row row = writer.row({"a", "b"});
  const ArrayView late = detail::late_array(DType::float32, {2});
  row.record(late, 0);
  row.record({3, 4}, 1);
  EXPECT_TRUE(row.record({5, 6}, 2, {false, true}));
  EXPECT_FALSE(row.record({7, 8}, 3, {0, 0}));
  detail::arrival_of(late)->fill(std::array{1.0F, 2.0F});
  ASSERT_TRUE(writer.close().ok());
  EXPECT_THAT(read_tag(run, "a").numbers, ElementsAre(1, 3));
  EXPECT_THAT(read_tag(run, "b").numbers, ElementsAre(2, 4, 6));
}

TEST_F(RowCalls, FlushAtAValueThatIsNotFiniteWhereverItIs) {
  const Writer writer(run, {.flush_interval = std::chrono::hours(1)});
  std::uint64_t calls = 0;
  for (const std::size_t width : {1U, 9U, 301U}) {
    for (const std::size_t place : {std::size_t{0}, width - 1}) {
      const Row row = writer.worker({.prefix = std::to_string(calls)}).row(numbered(width));
      std::vector<float> narrow(width);
      std::vector<double> wide(width);
      narrow[place] = NAN;
      wide[place] = 1e39;
      calls % 2 == 0 ? row.record(narrow, 0) : row.record(wide, 0);
      ++calls;
      EXPECT_TRUE(eventually([&] { return writer.stats().written == calls; })) << width;
    }
  }
}

TEST_F(RowCalls, RefuseMistakes) {
  const Writer writer(run);
  const Row row = writer.row({"a", "b"});
  EXPECT_THAT(refusal([&] { row.record({1, 2, 3}, 0); }),
              AllOf(HasSubstr("2 tags"), HasSubstr("[3]")));
  EXPECT_THAT(refusal([&] { row.record({1, 2}, 0, {1}); }), HasSubstr("mask"));
  EXPECT_THAT(refusal([&] { row.record({1, 2}); }), HasSubstr("no step"));
  EXPECT_THAT(refusal([&] { (void)writer.row({"c", "c"}); }), HasSubstr("twice"));
  EXPECT_THAT(refusal([&] { (void)writer.row(std::vector<std::string>()); }), HasSubstr("one tag"));
  EXPECT_THAT(refusal([&] { (void)writer.row({"a"}, {.reduce = Reduce::sum}); }),
              HasSubstr("other options"));
  EXPECT_FALSE(Writer().row({"a"}).record({1}, 0));
  EXPECT_THAT(flushed(writer), IsEmpty());
}

TEST_F(RowCalls, OfLayerStatsHaveTheNorms) {
  const Writer writer(run);
  const std::vector<float> many(100, -2);
  const std::vector<Parameter> model{{"w", many, many}, {"b", {3, -4}, {-15, 0}}, {"frozen", {2}}};
  const LayerStats stats(writer, model);
  ASSERT_TRUE(stats.record(model, 0));
  std::map<std::string, float> found;
  for (const Point& point : flushed(writer)) {
    found[point.value.tag()] = point.value.simple_value();
  }
  const decltype(found) expected{
      {"weight_norm/w", 20}, {"weight_norm/b", 5}, {"weight_norm/frozen", 2}, {"grad_norm/w", 20},
      {"grad_norm/b", 15},   {"grad_max/w", 2},    {"grad_max/b", 15},        {"grad_norm", 25}};
  EXPECT_EQ(found, expected);
  EXPECT_THAT(refusal([&] { stats.record({model[1], model[0], model[2]}, 1); }),
              HasSubstr("other parameters"));
}

using SmallCalls = RunTest;

TEST_F(SmallCalls, KeepTheirOrderAmongLargeOnesOfTheSameTag) {
  const Writer writer(run);
  const std::vector<float> values(200'000, 1);
  const std::string text(100'000, 'x');
  std::mt19937 random(1);
  std::vector<std::size_t> sizes;
  for (int step = 0; step < 300; ++step) {
    const std::size_t size = sizes.emplace_back(random() % 10 == 0 ? text.size() : random() % 70);
    writer.histogram("h", std::span(values).first(size), step);
    writer.text("t", std::string_view(text).substr(0, size), step);
  }
  const std::vector<Point> histograms = flushed(writer, "h");
  const std::vector<Point> texts = flushed(writer, "t");
  ASSERT_EQ(steps_of(histograms), steps_between(0, 300));
  ASSERT_EQ(steps_of(texts), steps_between(0, 300));
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    EXPECT_EQ(histograms[i].value.histogram().count(), sizes[i]);
    EXPECT_EQ(texts[i].value.tensor().strings(0), text.substr(0, sizes[i]));
  }
}

}  // namespace
}  // namespace ringscribe::test
