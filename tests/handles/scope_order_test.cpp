// Scopes as coroutines hold them: ended in any order, and on any thread.

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <random>
#include <thread>

#include "support/fixture.hpp"

namespace ringscribe::test {
namespace {

using ScopeOrder = RunTest;

/// One of each kind of scope, all telling of the number.
struct NumberedScopes {
  NumberedScopes(int id, const Writer& writer)
      : number(id),
        name(std::to_string(id)),
        rule([kept = std::make_shared<int>(id)](std::int64_t step) { return step == *kept; }),
        default_writer(id % 2 == 0 ? writer.as_default(id) : writer.as_default()) {}

  int number;
  NameScope name;
  RecordIf rule;
  DefaultScope default_writer;
};

TEST_F(ScopeOrder, TheScopesThatLiveAreTheOnesInForce) {
  const Writer writer(run);
  std::minstd_rand random(7);
  std::deque<std::unique_ptr<NumberedScopes>> open;
  for (int action = 0; action < 600; ++action) {
    if (open.empty() || (open.size() < 6 && random() % 2 == 0)) {
      open.push_back(std::make_unique<NumberedScopes>(
          action, writer.worker({.prefix = "w" + std::to_string(action)})));
    } else {
      const auto which = open.begin() + static_cast<std::ptrdiff_t>(random() % open.size());
      random() % 2 == 0 ? which->reset() : on_threads(1, [&](int) { which->reset(); });
      open.erase(which);
    }
    if (random() % 3 == 0) {
      continue;  // So that several ends are noticed at once.
    }
    std::string tag = open.empty() ? "" : "w" + std::to_string(open.back()->number) + '/';
    std::optional<std::int64_t> step;
    for (const auto& scopes : open) {
      tag += std::to_string(scopes->number) + '/';
      step = scopes->number % 2 == 0 ? scopes->number : step;
    }
    const std::string own = "x" + std::to_string(action);
    ASSERT_EQ(writer.scalar(own, 1, -1), open.empty());
    ASSERT_EQ(get_step(), step);
    ASSERT_EQ(default_writer().enabled(), !open.empty());
    if (!open.empty()) {
      ASSERT_TRUE(scalar(own, 1, open.back()->number));
    }
    ASSERT_EQ(writer.series().back().tag, tag + own);
  }
}

TEST_F(ScopeOrder, OneMayOutliveTheThreadThatOpenedIt) {
  const Writer writer(run);
  std::unique_ptr<NumberedScopes> scopes;
  on_threads(1, [&](int) { scopes = std::make_unique<NumberedScopes>(2, writer); });
  const NameScope mine("mine");
  scopes.reset();
  writer.scalar("x", 1, 0);
  EXPECT_THAT(tags_of(flushed(writer)), ElementsAre("mine/x"));
}

TEST_F(ScopeOrder, NoRuleIsAskedAfterAnotherThreadHasEndedItsScope) {
  const Writer writer(run);
  struct Frame {
    std::atomic<bool> alive{true};
    std::optional<RecordIf> rule;
  };
  std::deque<Frame> frames(500);
  std::atomic<std::size_t> opened{0};
  std::atomic<std::size_t> ended{0};
  const std::jthread ender([&] {
    for (; ended != frames.size(); ++ended) {
      while (opened == ended) {
        std::this_thread::yield();
      }
      frames[ended].rule.reset();
      frames[ended].alive = false;
    }
  });
  for (Frame& frame : frames) {
    frame.rule.emplace([&frame] {
      std::this_thread::yield();
      EXPECT_TRUE(frame.alive);
      return false;
    });
    for (++opened; ended != opened; std::this_thread::yield()) {
      std::ignore = writer.should_record(0);
    }
    EXPECT_TRUE(writer.scalar("x", 1, opened));
  }
}

}  // namespace
}  // namespace ringscribe::test
