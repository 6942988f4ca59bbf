// What a scalar costs its caller.

#include <ringscribe/ringscribe.h>

#include <boost/lockfree/spsc_queue.hpp>
#include <ringscribe/ringscribe.hpp>
#include <semaphore>
#include <thread>

#include "os/clock.hpp"
#include "scratch.hpp"

namespace ringscribe::bench {
namespace {

/// `prepare(writer)` returns the call to time. One call in `one_in` must give an event; 0 is none.
template <class Prepare>
Figures time_bursts(const WriterOptions& options, int one_in, Prepare prepare) {
  const Scratch scratch;
  const Writer writer(scratch.path(), options);
  const double mean = burst_mean(prepare(writer), [&] { writer.flush(); });
  writer.close();
  expect_count(scratch.count_events(), one_in == 0 ? 0 : bursts * burst / one_in);
  return {{"ns", mean}};
}

auto series_call(const Writer& writer) {
  return [series = writer.scalar_series("train/loss")](std::int64_t step) {
    series.record(static_cast<double>(step), step);
  };
}

/// The floor: the same clock, slot and queue, with no library around them.
Figures bare_push() {
  boost::lockfree::spsc_queue<detail::Slot> queue(RuntimeOptions().ring_bytes /
                                                  sizeof(detail::Slot));
  std::binary_semaphore filled(0);
  std::binary_semaphore emptied(0);
  std::int64_t drained = 0;
  std::thread consumer([&] {
    for (filled.acquire(); queue.read_available() != 0; filled.acquire()) {
      queue.consume_all([&](detail::Slot slot) { drained += slot.stamp != 0 ? 1 : 0; });
      emptied.release();
    }
  });
  const auto with_clock = [&](auto read_clock) {
    return burst_mean(
        [&queue, read_clock](std::int64_t step) {
          queue.push(
              {{}, read_clock(), step, std::bit_cast<std::uint64_t>(static_cast<double>(step))});
        },
        [&] {
          filled.release();
          emptied.acquire();
        });
  };
  const double mean = detail::ticks_are_reliable()
                          ? with_clock([] { return detail::read_ticks(); })
                          : with_clock([] { return detail::read_unix_nanos(false); });
  filled.release();
  consumer.join();
  expect_count(drained, bursts * burst);
  return {{"ns", mean}};
}

const BurstMeasurement bare("burst/bare_push", bare_push);
const BurstMeasurement precise("burst/series", [] { return time_bursts({}, 1, series_call); });
const BurstMeasurement coarse("burst/series_coarse",
                              [] { return time_bursts({.clock = Clock::coarse}, 1, series_call); });

const BurstMeasurement from_c("burst/series_from_c", [] {
  const Scratch scratch;
  rs_writer* const writer = rs_writer_open(scratch.path().c_str(), nullptr);
  rs_series* const series = rs_writer_series(writer, "train/loss", nullptr);
  const double mean = burst_mean(
      [series](std::int64_t step) { rs_series_record(series, static_cast<double>(step), step); },
      [&] { rs_writer_flush(writer); });
  rs_series_free(series);
  rs_writer_close(writer);
  expect_count(scratch.count_events(), bursts * burst);
  return Figures{{"ns", mean}};
});

const BurstMeasurement kept_off("burst/series_off", [] {
  const RecordIf off(false);
  return time_bursts({}, 0, series_call);
});

const BurstMeasurement sometimes("burst/series_every_1000", [] {
  const RecordIf rarely(every_n_steps(1000));
  return time_bursts({}, 1000, series_call);
});

const BurstMeasurement standing("burst/series_standing_rule", [] {
  return time_bursts({.record_if = every_n_steps(1000)}, 1000, series_call);
});

auto tag_call(const Writer& writer) {
  return [&writer, tags = numbered_tags()](std::int64_t step) {
    writer.scalar(tags[static_cast<std::size_t>(step) % 100], static_cast<double>(step), step);
  };
}

const BurstMeasurement by_tag("burst/by_tag", [] { return time_bursts({}, 1, tag_call); });

const BurstMeasurement worker_series("burst/worker_series", [] {
  return time_bursts({}, 1, [](const Writer& writer) { return series_call(writer.worker()); });
});

const BurstMeasurement worker_by_tag("burst/worker_by_tag", [] {
  return time_bursts({}, 1, [](const Writer& writer) {
    return [actor = writer.worker({.prefix = "train"})](std::int64_t step) {
      actor.scalar("loss", static_cast<double>(step), step);
    };
  });
});

const BurstMeasurement by_tag_off("burst/by_tag_off", [] {
  const RecordIf off(false);
  return time_bursts({}, 0, tag_call);
});

const Measurement single("single/series", [] {
  constexpr std::size_t calls = 300'000;
  const Scratch scratch;
  const Writer writer(scratch.path());
  writer.prepare_thread();
  const auto [median, p999, p9999] = single_calls(series_call(writer), calls);
  writer.close();
  expect_count(scratch.count_events(), calls);
  return Figures{{"p50 ns", median}, {"p99.9 ns", p999}, {"p99.99 ns", p9999}};
});

/// It samples ten times as often as by default, so that some samples fall among the calls.
const Measurement single_monitored("single/series_monitored", [] {
  constexpr std::size_t calls = 300'000;
  const Scratch scratch;
  const Writer writer(scratch.path());
  writer.monitor_system(std::chrono::milliseconds(100));
  writer.prepare_thread();
  const auto [median, p999, p9999] = single_calls(series_call(writer), calls);
  writer.close();
  expect_count(static_cast<std::int64_t>(writer.stats().written), calls);
  return Figures{{"p50 ns", median}, {"p99.9 ns", p999}, {"p99.99 ns", p9999}};
});

const Measurement first_calls("first", [] {
  const Scratch scratch;
  const Writer writer(scratch.path());
  const ScalarSeries series = writer.scalar_series("known");
  Figures figures;
  const auto time = [&](const char* name, const auto& call) {
    figures.emplace_back(name, seconds_of(call) * 1e6);
  };
  std::thread([&] { time("call of a thread us", [&] { series.record(1, 0); }); }).join();
  std::thread([&] {
    writer.prepare_thread();
    time("call after prepare_thread us", [&] { series.record(1, 1); });
    time("use of a tag us", [&] { writer.scalar("new", 1, 0); });
  }).join();
  writer.close();
  expect_count(scratch.count_events(), 3);
  return figures;
});

/// About 10 us of arithmetic that the compiler cannot shorten, and the processor cannot overlap.
[[gnu::noinline]] double simulate(double state, int rounds) {
  for (int i = 0; i < rounds; ++i) {
    state = 3.7 * state * (1 - state);
  }
  return state;
}

/// Blocks of steps with and without logging, by turns. The figure is the median difference of a
/// pair.
const Measurement reinforcement("rl_step", [] {
  constexpr int pairs = 100;
  constexpr int block = 100;
  const Scratch scratch;
  const Writer writer(scratch.path());
  std::vector<ScalarSeries> all;
  for (const char* const tag : {"reward", "value", "entropy", "advantage", "length"}) {
    all.push_back(writer.scalar_series(tag));
  }
  double state = 0.3;
  int rounds = 0;
  for (int i = 0; i < 10; ++i) {
    rounds = std::max(rounds,
                      static_cast<int>(1 / seconds_of([&] { state = simulate(state, 100'000); })));
  }
  std::int64_t step = 0;
  const auto run_block = [&](std::span<const ScalarSeries> logged) {
    return seconds_of([&] {
             for (int i = 0; i < block; ++i, ++step) {
               state = simulate(state, rounds);
               for (const ScalarSeries& series : logged) {
                 series.record(state, step);
               }
             }
           }) *
           1e9 / block;
  };
  std::vector<double> added;
  double plain = 0;
  for (int pair = 0; pair < pairs; ++pair) {
    const double before = pair % 2 == 0 ? run_block({}) : 0;
    const double logging = run_block(all);
    plain = pair % 2 == 0 ? before : run_block({});
    added.push_back(logging - plain);
  }
  writer.close();
  expect_count(scratch.count_events(), std::int64_t{pairs} * block * 5);
  std::ranges::sort(added);
  return Figures{{"alone ns", plain}, {"added ns", added[added.size() / 2]}};
});

}  // namespace

}  // namespace ringscribe::bench
