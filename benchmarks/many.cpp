// Many values at once: distributions, arrays of points and vector environments.

#include <algorithm>
#include <bit>
#include <boost/histogram.hpp>
#include <cstring>
#include <numeric>
#include <random>
#include <ringscribe/ringscribe.hpp>
#include <thread>

#include "scratch.hpp"

namespace ringscribe::bench {
namespace {

/// Latencies in ns, around a microsecond and with a long tail.
std::vector<double> latencies(std::size_t count) {
  std::mt19937_64 random(1);
  std::lognormal_distribution<double> latency(7, 1);
  std::vector<double> values(count);
  std::ranges::generate(values, [&] { return latency(random); });
  return values;
}

/// The sum of a tag's values, or with `raw` their number.
std::int64_t read_back(const Scratch& scratch, std::string_view tag, bool raw = false) {
  double total = 0;
  Reader reader(scratch.path(), {.raw = raw});
  while (const Event* const event = reader.next()) {
    for (const EventValue& value : event->values) {
      if (value.tag == tag) {
        total += raw ? 1 : value.number.value_or(0);
      }
    }
  }
  return static_cast<std::int64_t>(total);
}

template <class Add>
double burst_of_values(const Add& add) {
  const std::vector<double> values = latencies(4096);
  return burst_mean([&add, data = values.data()](std::int64_t step) { add(data[step & 4095]); },
                    [] {});
}

const BurstMeasurement distribution_add("burst/distribution", [] {
  const Scratch scratch;
  const Writer writer(scratch.path());
  const double mean = burst_of_values(
      [latency = writer.distribution("latency")](double value) { latency.add(value); });
  writer.close();
  expect_count(read_back(scratch, "latency/total/count"), bursts * burst);
  return Figures{{"ns", mean}};
});

/// With cells as fine as ours, and plain counters. It keeps no sum and no extremes.
const BurstMeasurement boost_histogram("burst/boost_histogram", [] {
  namespace bh = boost::histogram;
  auto histogram =
      bh::make_histogram_with(std::vector<std::uint64_t>(),
                              bh::axis::regular<double, bh::axis::transform::log>(1500, 1, 1e9));
  const double mean = burst_of_values([&histogram](double value) { histogram(value); });
  expect_count(static_cast<std::int64_t>(bh::algorithm::sum(histogram)), bursts * burst);
  return Figures{{"ns", mean}};
});

/// Counts into the same cells as a distribution does, in one flat table.
struct PlainBuckets {
  template <bool WithSumAndExtremes>
  [[gnu::noinline]] void add(std::span<const double> values) {
    double new_sum = sum;
    double new_min = min;
    double new_max = max;
    for (const double value : values) {
      ++counts[std::bit_cast<std::uint64_t>(value) >> 46U];
      if (WithSumAndExtremes) {
        new_sum += value;
        new_min = std::min(new_min, value);
        new_max = std::max(new_max, value);
      }
    }
    sum = new_sum;
    min = new_min;
    max = new_max;
  }

  std::vector<std::uint64_t> counts = std::vector<std::uint64_t>(std::size_t{1} << 18U);
  double sum = 0;
  double min = 1e300;
  double max = 0;
};

const Measurement distribution_arrays("distribution_array", [] {
  constexpr std::int64_t size = 50'000;
  constexpr int rounds = 1000;
  const std::vector<double> values = latencies(size);
  const auto rate_of = [](int threads, const auto& add) {
    return threads * double{size} * rounds / 1e6 / seconds_of([&] {
             std::vector<std::jthread> adders(static_cast<std::size_t>(threads));
             for (std::jthread& adder : adders) {
               adder = std::jthread([&] {
                 for (int round = 0; round < rounds; ++round) {
                   add();
                 }
               });
             }
           });
  };
  const Scratch scratch;
  const Writer writer(scratch.path());
  const Distribution latency = writer.distribution("latency");
  PlainBuckets plain;
  const Figures figures{{"1 thread M/s", rate_of(1, [&] { latency.add(values); })},
                        {"2 threads M/s", rate_of(2, [&] { latency.add(values); })},
                        {"plain loop M/s", rate_of(1, [&] { plain.add<true>(values); })},
                        {"counts alone M/s", rate_of(1, [&] { plain.add<false>(values); })}};
  writer.close();
  expect_count(read_back(scratch, "latency/total/count"), 3 * size * rounds);
  expect_count(static_cast<std::int64_t>(std::reduce(plain.counts.begin(), plain.counts.end())),
               2 * size * rounds);
  return figures;
});

constexpr std::int64_t points = 100'000;

/// Floats, at steps that `advance` moves on.
struct Points {
  Points() {
    std::iota(steps.begin(), steps.end(), 0);
    std::ranges::transform(steps, values.begin(),
                           [](std::int64_t step) { return 1 / static_cast<float>(step + 1); });
  }
  void advance() {
    std::ranges::for_each(steps, [](std::int64_t& step) { step += points; });
  }

  std::vector<float> values = std::vector<float>(points);
  std::vector<std::int64_t> steps = std::vector<std::int64_t>(points);
};

const Measurement rows_caller("record_many/caller", [] {
  constexpr int rounds = 21;
  const Scratch scratch;
  const Writer writer(scratch.path());
  const ScalarSeries series = writer.scalar_series("train/loss_0");
  Points given;
  Points copy;
  std::vector<double> calls;
  std::vector<double> copies;
  // Each follows the same work, so that they find the caches alike.
  for (int round = 0; round < 2 * rounds; ++round) {
    given.advance();
    if (round % 2 == 0) {
      calls.push_back(seconds_of([&] { series.record_many(given.values, given.steps); }));
    } else {
      copies.push_back(seconds_of([&] {
        std::memcpy(copy.values.data(), given.values.data(), points * sizeof(float));
        std::memcpy(copy.steps.data(), given.steps.data(), points * sizeof(std::int64_t));
        benchmark::ClobberMemory();
      }));
      series.record_many(copy.values, copy.steps);
    }
    writer.flush();
  }
  writer.close();
  expect_count(scratch.count_events(), points * 2 * rounds);
  return Figures{{"call us", median_of(calls) * 1e6}, {"memcpy us", median_of(copies) * 1e6}};
});

const Measurement rows_sustained("record_many/sustained", [] {
  constexpr std::int64_t total = 40 * points;
  std::uintmax_t bytes = 0;
  const double ours = sustained(1, total, &Scratch::count_events,
                                [&](const auto& directory, auto) {
                                  const Writer writer(directory);
                                  const ScalarSeries series = writer.scalar_series("train/loss_0");
                                  for (Points given; given.steps[0] < total; given.advance()) {
                                    series.record_many(given.values, given.steps);
                                  }
                                  writer.close();
                                  bytes =
                                      std::filesystem::directory_iterator(directory)->file_size();
                                })[0]
                          .second;
  return Figures{{"M/s", ours}, {"bare write M/s", total / seconds_to_write(bytes) / 1e6}};
});

/// Loops that only sum, and so never look at which episodes end. The compiler vectorizes them.
struct BareSums {
  [[gnu::noinline]] void step(std::span<const float> rewards) {
    double* const sums = returns.data();
    std::int32_t* const counts = lengths.data();
    for (std::size_t i = 0; i < rewards.size(); ++i) {
      sums[i] += rewards[i];
      ++counts[i];
    }
  }
  [[gnu::noinline]] void add_rewards(std::span<const float> rewards) {
    double* const sums = returns.data();
    for (std::size_t i = 0; i < rewards.size(); ++i) {
      sums[i] += rewards[i];
    }
  }

  std::vector<double> returns;
  std::vector<std::int32_t> lengths;
};

const Measurement vector_episodes("vector_episodes", [] {
  constexpr std::size_t environments = 4096;
  constexpr std::size_t steps = 200;
  constexpr int rounds = 11;
  std::mt19937 random(1);
  std::vector<float> rewards(environments);
  std::ranges::generate(rewards, [&] { return std::normal_distribution<float>()(random); });
  std::vector<std::uint8_t> dones(environments * steps);
  std::ranges::generate(dones, [&] { return random() % 100 == 0; });
  const auto us_of = [&](const auto& step) {
    return 1e6 / steps * seconds_of([&] {
             for (std::size_t i = 0; i < steps; ++i) {
               step(std::span(dones).subspan(i * environments, environments));
             }
           });
  };
  const Scratch scratch;
  const Writer writer(scratch.path());
  VectorEpisodes episodes(writer, environments, {.autoreset = Autoreset::same_step});
  BareSums bare{std::vector<double>(environments), std::vector<std::int32_t>(environments)};
  std::int64_t env_step = 0;
  std::array<std::vector<double>, 3> times;
  for (int round = 0; round < rounds; ++round) {
    times[0].push_back(
        us_of([&](auto ended) { episodes.step(rewards, ended, env_step += environments); }));
    writer.flush();
    times[1].push_back(us_of([&](auto) { bare.step(rewards); }));
    times[2].push_back(us_of([&](auto) { bare.add_rewards(rewards); }));
  }
  writer.close();
  expect_count(read_back(scratch, "episode/return", true), rounds * std::ranges::count(dones, 1));
  return Figures{{"step us", median_of(times[0])},
                 {"bare loop us", median_of(times[1])},
                 {"rewards alone us", median_of(times[2])}};
});

}  // namespace
}  // namespace ringscribe::bench
