// What a call costs its caller: the mean over bursts that fit the ring. Between bursts, and off the
// clock, another thread drains the ring.

#include <boost/lockfree/spsc_queue.hpp>
#include <ringscribe/ringscribe.hpp>
#include <semaphore>
#include <string>
#include <thread>
#include <vector>

#include "os/clock.hpp"
#include "scratch.hpp"

namespace ringscribe::bench {
namespace {

constexpr std::int64_t burst = 4000;

template <class Call, class Drain>
void time_bursts(benchmark::State& state, Call call, Drain drain) {
  std::int64_t first = 0;
  const auto one_burst = [&] {
    for (std::int64_t step = first, end = first + burst; step < end; ++step) {
      call(step);
    }
    first += burst;
  };
  one_burst();
  drain();
  for ([[maybe_unused]] const auto iteration : state) {
    state.SetIterationTime(seconds_of(one_burst));
    drain();
  }
  state.SetItemsProcessed(state.iterations() * burst);
}

/// `prepare(writer)` returns the call to time. Each call must give `events_per_call` events.
template <class Prepare>
void time_calls(benchmark::State& state, const WriterOptions& options, int events_per_call,
                Prepare prepare) {
  const Scratch scratch;
  const Writer writer(scratch.path(), options);
  time_bursts(state, prepare(writer), [&] { writer.flush(); });
  writer.close();
  expect_count(scratch.count_events(), (state.iterations() + 1) * burst * events_per_call);
}

auto series_call(const Writer& writer) {
  return [series = writer.scalar_series("train/loss")](std::int64_t step) {
    series.record(static_cast<double>(step), step);
  };
}

/// The floor: the same clock, slot and queue, with no library around them.
void bare_push(benchmark::State& state) {
  boost::lockfree::spsc_queue<detail::Slot> queue(RuntimeOptions().ring_bytes /
                                                  sizeof(detail::Slot));
  while (queue.push({})) {  // Touches its pages, as the library does.
  }
  queue.reset();
  std::binary_semaphore filled(0);
  std::binary_semaphore emptied(0);
  std::int64_t drained = 0;
  std::thread consumer([&] {
    for (filled.acquire(); queue.read_available() != 0; filled.acquire()) {
      queue.consume_all([&](detail::Slot slot) { drained += slot.stamp != 0 ? 1 : 0; });
      emptied.release();
    }
  });
  const auto drain = [&] {
    filled.release();
    emptied.acquire();
  };
  const auto with_clock = [&](auto read_clock) {
    const auto push = [&queue, read_clock](std::int64_t step) {
      queue.push({{}, read_clock(), step, std::bit_cast<std::uint64_t>(static_cast<double>(step))});
    };
    time_bursts(state, push, drain);
  };
  if (detail::ticks_are_reliable()) {
    with_clock([] { return detail::read_ticks(); });
  } else {
    with_clock([] { return detail::read_unix_nanos(false); });
  }
  filled.release();
  consumer.join();
  expect_count(drained, (state.iterations() + 1) * burst);
}

void series_precise(benchmark::State& state) { time_calls(state, {}, 1, series_call); }

void series_coarse(benchmark::State& state) {
  time_calls(state, {.clock = Clock::coarse}, 1, series_call);
}

void series_kept_off(benchmark::State& state) {
  const RecordIf off(false);
  time_calls(state, {}, 0, series_call);
}

void by_tag(benchmark::State& state) {
  std::vector<std::string> tags(100);
  for (std::size_t i = 0; i < tags.size(); ++i) {
    tags[i] = "train/metric_" + std::to_string(i);
  }
  time_calls(state, {}, 1, [&](const Writer& writer) {
    return [&](std::int64_t step) {
      writer.scalar(tags[static_cast<std::size_t>(step) % 100], static_cast<double>(step), step);
    };
  });
}

void bursts(benchmark::internal::Benchmark* family) {
  family->UseManualTime()->Iterations(100)->Unit(benchmark::kMicrosecond);
}

BENCHMARK(bare_push)->Name("call/bare_push")->Apply(bursts);
BENCHMARK(series_precise)->Name("call/series")->Apply(bursts);
BENCHMARK(series_coarse)->Name("call/series_coarse")->Apply(bursts);
BENCHMARK(series_kept_off)->Name("call/series_kept_off")->Apply(bursts);
BENCHMARK(by_tag)->Name("call/by_tag")->Apply(bursts);

}  // namespace
}  // namespace ringscribe::bench
