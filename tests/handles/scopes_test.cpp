#include "support/fixture.hpp"

namespace ringscribe::test {
namespace {

using Scopes = RunTest;

TEST_F(Scopes, TheStepIsTheCallsThenTheThreadsThenTheWriters) {
  const Writer writer(run);
  writer.set_step(1);
  writer.scalar("writer", 0);
  {
    const auto scope = writer.as_default(2);
    scalar("thread", 0);
    scalar("call", 0, 3);
  }
  writer.flush();
  on_threads(1, [&](int) { writer.scalar("other thread", 0); });
  EXPECT_THAT(steps_of(flushed(writer)), ElementsAre(1, 2, 3, 1));
}

TEST_F(Scopes, NoStepThrowsBeforeALazyValueRunsAndOnlyWhenRecording) {
  const Writer writer(run);
  bool ran = false;
  EXPECT_THAT(refusal([&] { writer.scalar("x", [&] { return ran = true; }); }),
              HasSubstr("no step"));
  EXPECT_FALSE(ran);
  const RecordIf off(false);
  EXPECT_FALSE(writer.scalar("x", 1));
}

TEST_F(Scopes, AsDefaultRestoresTheStepOnlyIfItSetOne) {
  const Writer writer(run);
  {
    const auto scope = writer.as_default();
    set_step(5);
  }
  EXPECT_EQ(get_step(), 5);
  {
    const auto scope = writer.as_default(6);
    set_step(7);
  }
  EXPECT_EQ(get_step(), 5);
  set_step(std::nullopt);
  EXPECT_EQ(get_step(), std::nullopt);
}

TEST_F(Scopes, DefaultWritersNestAndANewThreadInheritsNothing) {
  const Writer outer(run);
  const Writer inner(root / "inner");
  const auto outer_scope = outer.as_default(0);
  {
    const auto inner_scope = inner.as_default();
    scalars({{"in", 1}});
  }
  scalar("out", 1);
  on_threads(1, [](int) {
    EXPECT_FALSE(scalar("lost", 1, 0));
    EXPECT_EQ(get_step(), std::nullopt);
  });
  EXPECT_THAT(tags_of(flushed(inner)), ElementsAre("in"));
  EXPECT_THAT(tags_of(flushed(outer)), ElementsAre("out"));
}

TEST_F(Scopes, AThreadsDefaultWriterIsClosedWhenTheThreadEnds) {
  on_threads(1, [&](int) {
    struct LastWords {
      ~LastWords() { scalar("from a destructor", 1, 0); }
    };
    thread_local const LastWords last_words;
    Writer(run).set_as_default();
    scalar("x", 1, 0);
  });
  EXPECT_THAT(tags_of(read_points(run)), ElementsAre("x", "from a destructor"));
}

TEST_F(Scopes, ALazyValueMayReplaceTheDefaultWriterThatItIsFor) {
  Writer(run).set_as_default();
  default_writer().set_as_default();
  const auto replace = [] {
    Writer::disabled().set_as_default();
    return 1;
  };
  EXPECT_TRUE(scalar("x", replace, 0));
  EXPECT_THAT(read_points(run), SizeIs(1));
}

TEST_F(Scopes, NamesNestAndASeriesKeepsTheNameThatItWasMadeUnder) {
  const Writer writer(run);
  ScalarSeries series;
  {
    const NameScope outer("o");
    const NameScope nothing("");
    {
      const NameScope inner("i/");
      writer.scalar("x y", 1, 0);
      series = writer.scalar_series("s");
    }
    writer.scalars({{"g", 1}}, 0);
    series.record(1, 0);
  }
  writer.scalar("x", 1, 0);
  EXPECT_THAT(tags_of(flushed(writer)), ElementsAre("o/i/x y", "o/g", "o/i/s", "x"));
}

}  // namespace
}  // namespace ringscribe::test
