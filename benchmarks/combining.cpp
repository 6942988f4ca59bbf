// What it costs to own a large job. The owner is a process of its own, and this one plays the
// workers.

#include <algorithm>
#include <chrono>
#include <future>
#include <ringscribe/ringscribe.hpp>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "os/clock.hpp"
#include "os/process.hpp"
#include "read/run_events.hpp"
#include "scratch.hpp"

namespace ringscribe::bench {
namespace {

constexpr int job_workers = 256;
constexpr int job_tags = 20;
constexpr int job_seconds = 60;
constexpr int steps_a_second = 10;

/// Follows the job's own curves, as a viewer that reloads at every step would.
class Viewer {
 public:
  explicit Viewer(const std::filesystem::path& run) : events_(files_, {".", run}, true) {}

  void reload() {
    while (events_.next(detail::ignore_notice)) {
      const Event& event = events_.parser().event;
      if (!event.values.empty() && event.values[0].tag.starts_with("train/")) {
        greatest_delay = std::max(greatest_delay, detail::unix_seconds() - event.wall_time);
        true_points += event.values[0].number == (job_workers - 1) / 2.0 ? 1 : 0;
      }
    }
  }

  double greatest_delay = 0;
  std::int64_t true_points = 0;

 private:
  detail::FileSystem files_;
  detail::RunEvents events_;
};

/// Half of the tags are plain, and half are weighted means.
Figures own_a_job() {
  detail::allow_all_descriptors();
  const Scratch scratch;
  auto owner = std::async(std::launch::async, [&scratch] {
    return run_process({PROBE, "owner", scratch.path(), std::to_string(job_seconds)});
  });
  Viewer viewer(scratch.path());
  {
    std::vector<ScalarSeries> all;
    for (int worker = 0; worker < job_workers; ++worker) {
      const Writer writer(scratch.path(), {.sub_run = "actor-" + std::to_string(worker)});
      for (int tag = 0; tag < job_tags; ++tag) {
        all.push_back(writer.scalar_series("train/metric_" + std::to_string(tag),
                                           {.reduce = tag % 2 == 0 ? Reduce::none : Reduce::mean}));
      }
    }
    const auto start = std::chrono::steady_clock::now();
    for (int step = 0; step < job_seconds * steps_a_second; ++step) {
      std::this_thread::sleep_until(start +
                                    (std::chrono::milliseconds(1000 / steps_a_second) * step));
      for (std::size_t i = 0; i < all.size(); ++i) {
        const std::size_t worker = i / job_tags;
        i % 2 == 0 ? all[i].record(worker, step) : all[i].record_weighted(worker, 32, step);
      }
      viewer.reload();
    }
  }
  Figures figures{{"owner % of a core", 0},
                  {"owner at 20 s MiB", 0},
                  {"owner at 60 s MiB", 0},
                  {"greatest delay s", viewer.greatest_delay}};
  std::istringstream(owner.get().output) >> figures[0].second >> figures[1].second >>
      figures[2].second;
  viewer.reload();
  expect_count(viewer.true_points, std::int64_t{job_seconds} * steps_a_second * job_tags);
  return figures;
}

/// Has `workers` sub-runs, which no writer has folded yet, record each tag at each step.
void write_workers(const std::filesystem::path& run, int workers, int tags, int steps) {
  for (int worker = 0; worker < workers; ++worker) {
    const Writer writer(run, {.sub_run = "actor-" + std::to_string(worker)});
    for (int tag = 0; tag < tags; ++tag) {
      const ScalarSeries series = writer.scalar_series("train/metric_" + std::to_string(tag));
      for (int step = 0; step < steps; ++step) {
        series.record(worker, step);
      }
    }
  }
}

double seconds_to_fold(int tags) {
  const Scratch scratch;
  write_workers(scratch.path(), 4, tags, 20);
  const double seconds = run_process({PROGRAM, "combine", scratch.path()}).seconds;
  expect_count(scratch.count_events(), (std::int64_t{5} * 20 * tags) + 1);
  return seconds;
}

/// From opening a job's run to the end of a `resume_from` that goes back by 100 steps.
double seconds_to_resume(int steps) {
  constexpr int workers = 16;
  constexpr int steps_at_once = 100;
  const Scratch scratch;
  {
    const Writer owner(scratch.path(), {.combine = true});
    std::vector<Writer> writers;
    std::vector<ScalarSeries> all;
    for (int worker = 0; worker < workers; ++worker) {
      writers.emplace_back(scratch.path(), WriterOptions{.sub_run = std::to_string(worker)});
      for (int tag = 0; tag < job_tags; ++tag) {
        all.push_back(writers.back().scalar_series("train/metric_" + std::to_string(tag)));
      }
    }
    for (int step = 0; step < steps; ++step) {
      std::ranges::for_each(all, [step](const ScalarSeries& series) { series.record(1, step); });
      if (step % steps_at_once == 0) {
        std::ranges::for_each(writers, [](const Writer& writer) { writer.flush(); });
        owner.flush();
      }
    }
  }
  const double began = detail::steady_seconds();
  const Writer owner(scratch.path(), {.combine = true});
  expect_count(owner.resume_from(steps - steps_at_once).ok() ? 1 : 0, 1);
  return detail::steady_seconds() - began;
}

const Measurement folding(
    "folding",
    [] {
      return Figures{{"1,000 tags s", seconds_to_fold(1000)},
                     {"10,000 tags s", seconds_to_fold(10'000)}};
    },
    3);
const Measurement resuming(
    "resuming",
    [] {
      return Figures{{"5,000 steps s", seconds_to_resume(5000)},
                     {"50,000 steps s", seconds_to_resume(50'000)}};
    },
    3);
const Measurement combining("combining", own_a_job, 1);

}  // namespace
}  // namespace ringscribe::bench
