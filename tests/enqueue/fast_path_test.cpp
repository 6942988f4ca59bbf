#include <limits>
#include <random>

#include "ringscribe/detail/series_head.hpp"
#include "ringscribe/detail/tag_key.hpp"
#include "support/fixture.hpp"

namespace ringscribe::test {
namespace {

TEST(StepFilters, PassExactlyTheMultiples) {
  using Steps = std::numeric_limits<std::int64_t>;
  std::mt19937_64 random(1);
  for (int round = 0; round < 2000; ++round) {
    const auto n =
        static_cast<std::int64_t>(std::max<std::uint64_t>(random() >> (1 + (random() % 63)), 2));
    const detail::StepFilter filter(static_cast<std::uint64_t>(n));
    const std::int64_t multiple = static_cast<std::int64_t>(random()) / 2 / n * n;
    for (const std::int64_t step :
         {multiple, multiple + 1, multiple - 1, n / 2, -n, Steps::min(), Steps::max()}) {
      ASSERT_EQ(filter.passes(step), step % n == 0) << step << " % " << n;
    }
  }
  EXPECT_TRUE(detail::StepFilter().passes(7));
}

TEST(TagKeys, TellApartTagsThatDifferInAnyOneByte) {
  for (std::size_t size = 1; size < 70; ++size) {
    const std::string tag(size, 'a');
    const detail::SeriesHead series(tag, {});
    EXPECT_TRUE(series.has_tag(tag));
    for (std::size_t at = 0; at < size; ++at) {
      const std::string other = std::string(tag).replace(at, 1, "b");
      EXPECT_FALSE(series.has_tag(other));
      EXPECT_NE(series.key.hash(tag), detail::TagKey(other).hash(other));
    }
  }
}

class FastPaths : public RunTest {};

TEST_F(FastPaths, CountEveryCallThatAScopeKeepsOff) {
  const Writer writer(run);
  const RecordIf outer(every_n_steps(10));
  for (int tag = 0; tag < 200; ++tag) {
    const ScalarSeries series = writer.scalar_series(std::to_string(tag));
    for (int step = 0; step < 20; ++step) {
      if (step == 10) {
        const RecordIf inner(false);
        EXPECT_FALSE(series.record([]() -> double { throw std::logic_error("evaluated"); }, step));
      }
      EXPECT_EQ(series.record(1, step), step % 10 == 0);
    }
  }
  for (const SeriesInfo& info : writer.series()) {
    EXPECT_EQ(std::pair(info.recorded, info.skipped), std::pair(2UL, 19UL));
  }
}

TEST_F(FastPaths, AgreeWithEveryMixOfScopeWriterAndSeriesRules) {
  int asked = 0;
  const auto counted = [&asked](std::int64_t step) {
    ++asked;
    return step % 5 == 0;
  };
  // Each passes the multiples of its number, and 0 stands for none.
  const std::vector<std::pair<Rule, int>> rules{
      {true, 1}, {false, 0}, {every_n_steps(2), 2}, {every_n_steps(3), 3}, {counted, 5}};
  const auto passes = [](int n, int step) { return n != 0 && step % n == 0; };
  for (const auto& [of_writer, w] : rules) {
    const Writer writer(run / std::to_string(w), {.record_if = of_writer});
    for (std::size_t mix = 0; mix < rules.size() * rules.size(); ++mix) {
      const auto& [of_series, s] = rules[mix / rules.size()];
      const auto& [of_scope, c] = rules[mix % rules.size()];
      const std::string tag = std::to_string(mix);
      const ScalarSeries series = writer.scalar_series(tag, {.record_if = of_series});
      const RecordIf scope(of_scope);
      for (int step = -30; step < 30; ++step) {
        SCOPED_TRACE(testing::PrintToString(std::tuple(c, w, s, step)));
        const bool by_tag = passes(c, step) && passes(w, step);
        asked = 0;
        ASSERT_EQ(series.record(1, step), by_tag && passes(s, step));
        ASSERT_EQ(asked, (c == 5) + (w == 5 && passes(c, step)) + (s == 5 && by_tag));
        ASSERT_EQ(writer.scalar(tag, 1, step), by_tag);
      }
    }
    for (const SeriesInfo& info : writer.series()) {
      EXPECT_EQ(info.recorded + info.skipped, 120);
    }
  }
}

TEST_F(FastPaths, GiveTheAnswersThatAGateWouldIfItWereAsked) {
  const Writer writer(run, {.on_warning = [](std::string_view) {}});
  const auto make_gate = [] { return growing_gate(3, 1.5, 20); };
  const ScalarSeries series = writer.scalar_series("series", {.record_if = make_gate()});
  const Row row = writer.row({"row"}, {.record_if = make_gate()});
  const Rule of_scope = make_gate();
  const Writer asked = writer.worker({.record_if = make_gate()});  // A worker's is always asked.
  std::mt19937 random(1);
  std::uint64_t skipped = 0;
  for (std::int64_t step = 0, round = 0; round < 3000; ++round) {
    step += random() % 50 == 0 ? -7 : static_cast<int>(random() % 3);
    const bool expected = asked.should_record(step);
    skipped += expected ? 0 : 1;
    ASSERT_EQ(series.record(1, step), expected);
    ASSERT_EQ(row.record({1}, step), expected);
    const RecordIf scope(of_scope);
    ASSERT_EQ(writer.scalar("tag", 1, step), expected);
    ASSERT_EQ(writer.text("text", "", step), expected);
  }
  for (const SeriesInfo& info : writer.series()) {
    EXPECT_EQ(info.skipped, skipped) << info.tag;
  }
}

TEST_F(FastPaths, GuessNoTagWronglyInAnyOrderOrScope) {
  // More tags than a predictor has places, of all lengths, and in pairs that a scope makes alike.
  std::vector<std::string> tags;
  for (std::size_t i = 0; i < 300; ++i) {
    tags.push_back(std::to_string(i) + std::string(i % 30, 'x'));
    tags.push_back("s/" + tags.back());
  }
  const Writer writer(run);
  std::mt19937 random(1);
  std::vector<std::string> expected;
  for (int round = 0; round < 100; ++round) {
    const std::size_t first = random() % 500;
    const std::size_t count = 1 + (random() % 20);
    for (std::size_t i = 0; i < 4 * count; ++i) {
      const std::string& tag = tags[random() % 8 == 0 ? random() % 600 : first + (i % count)];
      const bool scoped = random() % 8 == 0;
      const NameScope scope(scoped ? "s" : "");
      writer.scalar(tag, 1, expected.size());
      expected.push_back(scoped ? "s/" + tag : tag);
    }
  }
  EXPECT_TRUE(tags_of(flushed(writer)) == expected);
}

TEST_F(FastPaths, PublishTheTimeOnlyWhileCoarseCallsAreMany) {
  const auto published = [] { return detail::published_time.nanos.load(); };
  const Writer writer(run, {.clock = Clock::coarse});
  std::int64_t step = 0;
  const auto keep_busy = [&] {
    for (int i = 0; i < 3000; ++i) {
      writer.scalar("x", 1, ++step);
    }
    writer.flush();
    return published();
  };
  const std::uint64_t start = detail::read_unix_nanos(false);
  ASSERT_TRUE(eventually([&] { return keep_busy() >= start; }));
  ASSERT_TRUE(eventually([&] { return published() == 0; }));

  const auto before = static_cast<double>(detail::read_unix_nanos(true)) * 1e-9;
  writer.scalar("later", 1, 0);
  EXPECT_GE(flushed(writer, "later").at(0).wall_time, before);
  EXPECT_EQ(published(), 0);
}

}  // namespace

}  // namespace ringscribe::test
