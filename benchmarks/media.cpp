// Histograms, and what media do to scalars.

#include <array>
#include <cstring>
#include <random>
#include <ringscribe/ringscribe.hpp>

#include "media/histogram.hpp"
#include "os/clock.hpp"
#include "scratch.hpp"

namespace ringscribe::bench {
namespace {

const std::vector<float>& weights() {
  static const std::vector<float> values = [] {
    std::vector<float> made(1'000'000);
    std::mt19937 random(1);
    std::normal_distribution<float> normal(0, 0.02F);
    std::ranges::generate(made, [&] { return normal(random); });
    return made;
  }();
  return values;
}

/// The call and a copy of the same array by turns, each after a flush, so both find the caches
/// alike.
const Measurement histogram_call("histogram/caller", [] {
  constexpr int calls = 30;
  const Scratch scratch;
  const Writer writer(scratch.path());
  std::vector<float> copy(weights().size());
  std::vector<double> ours;
  std::vector<double> plain;
  for (int step = 0; step < calls; ++step) {
    ours.push_back(seconds_of([&] { writer.histogram("weights", weights(), step); }));
    writer.flush();
    plain.push_back(seconds_of(
        [&] { std::memcpy(copy.data(), weights().data(), sizeof(float) * copy.size()); }));
    benchmark::DoNotOptimize(copy.data());
  }
  writer.close();
  expect_count(scratch.count_events(), calls);
  return Figures{{"call ms", median_of(ours) * 1e3}, {"memcpy ms", median_of(plain) * 1e3}};
});

const Measurement binning("histogram/binning", [] {
  detail::Histogram histogram;
  std::vector<double> times(9);
  std::ranges::generate(
      times, [&] { return seconds_of([&] { histogram = detail::bin(weights(), {}); }); });
  const std::vector<double>& edges = histogram.right_edges;
  std::vector<double> counts(edges.size());
  const double searching = seconds_of([&] {
    for (const float value : weights()) {
      ++counts[static_cast<std::size_t>(std::ranges::upper_bound(edges, value) - edges.begin())];
    }
  });
  expect_count(counts == histogram.counts ? 1 : 0, 1);
  return Figures{{"ours ms", median_of(times) * 1e3}, {"search ms", searching * 1e3}};
});

/// One thread records a scalar each millisecond, and another all the media that the encoders will
/// take, with files rotating and being compressed. A follower finds how old each scalar is when it
/// appears.
Figures wait_under_load() {
  constexpr int scalars = 4000;
  const Scratch scratch;
  const WriterOptions options{.flush_interval = std::chrono::seconds(1),
                              .rotate_bytes = 4 << 20,
                              .compression = Compression::gzip};
  const Writer writer(scratch.path(), options);
  const std::jthread media([&](const std::stop_token& stop) {
    for (int step = 0; !stop.stop_requested(); ++step) {
      writer.image("picture", ArrayView(weights().data(), {224, 224, 3}), step,
                   {.normalize = true});
      writer.histogram("weights", weights(), step);
    }
  });
  const std::jthread curve([&] {
    for (int step = 0; step < scalars; ++step) {
      writer.scalar("loss", step, step);
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  });
  // Media fill the buffer often, which would hide the timer. So a second, quiet run shares the
  // runtime.
  const Scratch quiet_scratch;
  const Writer quiet(quiet_scratch.path(), {.flush_interval = options.flush_interval});
  double worst = 0;
  int seen = 0;
  std::array readers{Reader(scratch.path(), {.follow = true}),
                     Reader(quiet_scratch.path(), {.follow = true})};
  for (int step = 0; seen < scalars; ++step) {
    quiet.scalar("quiet", step, step);
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    for (Reader& reader : readers) {
      while (const Event* const event = reader.next()) {
        if (!event->values.empty() && event->values[0].kind == Kind::scalar) {
          worst = std::max(worst, detail::unix_seconds() - event->wall_time);
          seen += event->values[0].tag == "loss" ? 1 : 0;
        }
      }
    }
  }
  return {{"past the flush interval ms", (worst - options.flush_interval.count()) * 1e3}};
}

const Measurement worst_wait("worst_wait", wait_under_load, 3);

}  // namespace

}  // namespace ringscribe::bench
