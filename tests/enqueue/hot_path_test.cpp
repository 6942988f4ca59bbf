// Counts the calling thread's allocations and locks. This file is a program of its own.

#include <pthread.h>

#include <cmath>
#include <cstdlib>
#include <map>
#include <new>

#include "support/fixture.hpp"

namespace {

thread_local long allocations = 0;
thread_local long locks = 0;

void* counted(std::size_t size, std::size_t alignment) {
  ++allocations;
  void* memory = nullptr;
  if (::posix_memalign(&memory, alignment, std::max<std::size_t>(size, 1)) != 0) {
    throw std::bad_alloc();
  }
  return memory;
}

}  // namespace

// NOLINTBEGIN(*-no-malloc,*-reserved-identifier,*-identifier-naming,*-parameter-name)
void* operator new(std::size_t size) { return counted(size, alignof(std::max_align_t)); }
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return counted(size, alignof(std::max_align_t));
}
void* operator new(std::size_t size, std::align_val_t alignment) {
  return counted(size, static_cast<std::size_t>(alignment));
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*to*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/, std::align_val_t /*to*/) noexcept {
  std::free(memory);
}

extern "C" int __real_pthread_mutex_lock(pthread_mutex_t* mutex);
extern "C" int __wrap_pthread_mutex_lock(pthread_mutex_t* mutex) {
  ++locks;
  return __real_pthread_mutex_lock(mutex);
}
// NOLINTEND(*-no-malloc,*-reserved-identifier,*-identifier-naming,*-parameter-name)

namespace ringscribe::test {
namespace {

using HotPath = RunTest;
using testing::Gt;
using testing::Pair;

/// The allocations and the locks of `body`.
template <class Body>
std::pair<long, long> cost_of(Body body) {
  const std::pair before(allocations, locks);
  body();
  return {allocations - before.first, locks - before.second};
}

TEST_F(HotPath, TheCountersSeeAFirstCall) {
  const Writer writer(run);
  EXPECT_THAT(cost_of([&] { writer.scalar("x", 1, 0); }), Pair(Gt(0), Gt(0)));
}

TEST_F(HotPath, ScalarsNeitherAllocateNorLock) {
  const Runtime runtime({.ring_bytes = 4096});  // Small, so that it wraps, fills and drops.
  const Writer writer(runtime, run, {.overflow = Overflow::drop});
  const ScalarSeries series = writer.scalar_series("series");
  const ScalarSeries gated = writer.scalar_series("gated", {.record_if = stride_gate(3)});
  const Rule timed = time_gate(std::chrono::microseconds(10));
  const auto as_default = writer.as_default();
  const auto record = [&](int step) {
    series.record(1, step);
    gated.record(1, step);
    writer.scalar("a tag too long for the small string optimization", 1, step);
    writer.scalars({{"a", 1}, {"b", 2.0}}, step);
    set_step(step);
    const NameScope name("a scope with a name that is long too");
    const RecordIf outer(every_n_steps(2));
    scalar("lazy", [] { return 1; });
    const RecordIf inner(timed);
    scalar("timed", 1);
    writer.request_flush();
  };
  record(0);
  EXPECT_THAT(cost_of([&] {
                for (int step = 1; step < 20'000; ++step) {
                  record(step);
                }
              }),
              Pair(0, 0));
  EXPECT_GT(writer.stats().accepted, 100);
}

TEST_F(HotPath, RowsAndSmallHistogramsAndTextsNeitherAllocateNorLock) {
  const Writer writer(run, {.overflow = Overflow::drop});
  const std::vector<float> values(64, 1);
  const Row row = writer.row({"a", "b", "c"});
  const auto record = [&](int step) {
    row.record(std::span(values).first(3), 3 * step);
    row.record({1, 2, 3}, (3 * step) + 1);
    row.record(ArrayView(values.data(), {3}, {2}), (3 * step) + 2);
    writer.histogram("h", values, step);
    writer.text("t", "a text too long for the small string optimization", step);
  };
  record(0);
  EXPECT_THAT(cost_of([&] {
                for (int step = 1; step < 200; ++step) {
                  record(step);
                }
              }),
              Pair(0, 0));
  EXPECT_EQ(writer.stats().accepted, 1000);
}

TEST_F(HotPath, PrepareThreadPrepaysTheFirstCall) {
  const Writer writer(run);
  const ScalarSeries series = writer.scalar_series("x");
  on_threads(3, [&](int index) {
    if (index == 0) {
      prepare_thread();
    } else if (index == 1) {
      default_runtime().prepare_thread();
    } else {
      writer.prepare_thread();
    }
    EXPECT_THAT(cost_of([&] { series.record(1, index) && writer.scalar("x", 2, index + 3); }),
                Pair(0, 0));
  });
  EXPECT_EQ(writer.stats().accepted, 6);
}

TEST_F(HotPath, ManyWritersOnOneThreadNeitherAllocateNorLock) {
  std::vector<ScalarSeries> all;
  for (int index = 0; index < 40; ++index) {
    all.push_back(Writer(run / std::to_string(index)).scalar_series("x"));
    all.back().record(index, 0);
  }
  EXPECT_THAT(cost_of([&] {
                for (const ScalarSeries& series : all) {
                  series.record(-1, 1);
                }
              }),
              Pair(0, 0));
  all.clear();
  EXPECT_THAT(scalars_of(read_points(run / "23")), ElementsAre(23, -1));
}

TEST_F(HotPath, NoValueMakesAPreparedDistributionAllocateOrLock) {
  const Writer writer(run);
  const Distribution latency = writer.distribution("latency", {.expected_interval = 1e290});
  writer.prepare_thread();
  EXPECT_THAT(cost_of([&] {
                for (int power = -1000; power < 1000; ++power) {
                  latency.add(std::ldexp(1.0, power));
                  latency.add(-std::ldexp(1.0, power), 3);
                }
              }),
              Pair(0, 0));
}

TEST_F(HotPath, EpisodesAndDistributionsNeitherAllocateNorLock) {
  const Writer writer(run, {.overflow = Overflow::drop});
  VectorEpisodes episodes(writer, 4096, {.autoreset = Autoreset::next_step});
  EpisodeLogger logger(writer);
  const Distribution latency = writer.distribution("latency", {.interval = std::chrono::hours(1)});
  const std::vector<float> rewards(8192, 1);
  const std::vector<std::uint8_t> dones(4096, 1);
  const ArrayView with_gaps(rewards.data(), {4096}, {2});
  const std::map<std::string, double> named{{"a name too long to be a small string", 1}};
  const auto record = [&](int step) {
    episodes.step(with_gaps, dones, step);
    logger.log({{"another name too long to be a small string", step}, {"mean", with_gaps}});
    logger.log(named);
    latency.add(1);
    latency.add(with_gaps);
  };
  record(0);
  EXPECT_THAT(cost_of([&] {
                for (int step = 1; step < 20; ++step) {
                  record(step);
                }
              }),
              Pair(0, 0));
  EXPECT_GT(writer.stats().accepted, 35);
}

// Inlining is not forced, so this compiles.
#if defined(__x86_64__)
[[gnu::target("arch=k8")]]
#endif
bool record_for_another_processor(const Writer& writer, const ScalarSeries& series,
                                  const Distribution& latency) {
  return writer.scalar("tag", 1, 0) && series.record(2, 0) && latency.add(3);
}

TEST_F(HotPath, AFunctionForAnotherProcessorCanRecord) {
  const Writer writer(run);
  EXPECT_TRUE(record_for_another_processor(writer, writer.scalar_series("series"),
                                           writer.distribution("latency")));
}

}  // namespace
}  // namespace ringscribe::test
