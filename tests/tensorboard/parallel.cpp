#include <atomic>
#include <barrier>
#include <functional>
#include <latch>
#include <thread>

#include "scenarios.hpp"

namespace scenarios {
namespace {

constexpr int threads = 8;

void on_all_threads(const std::function<void(int)>& body) {
  std::array<std::jthread, threads> running;
  for (int thread = 0; std::jthread& one : running) {
    one = std::jthread(body, thread++);
  }
}

/// Steps from one counter. A point's value is its step.
struct Counting {
  const rs::Writer& writer;
  const char* tag;
  std::atomic<int> next = 0;

  void record(int count) {
    for (; count > 0; --count) {
      const int step = next++;
      writer.scalar(tag, step, step);
    }
  }
};

/// One thread takes a step, and is then away while the others go on.
void pause_one(const rs::Writer& writer) {
  Counting counting{writer, "paused"};
  counting.record(1);
  on_all_threads([&](int thread) {
    if (thread == 0) {
      const int step = counting.next++;
      std::this_thread::sleep_for(std::chrono::milliseconds(2500));
      writer.scalar(counting.tag, step, step);
    }
    counting.record(thread == 0 ? 998 : 1000);
  });
}

/// Each wave of threads has its own range of steps, and the later waves have the lower ones.
void come_and_go(const rs::Writer& writer) {
  for (int wave = 4; wave >= 0; --wave) {
    Counting counting{writer, "waves", wave * 1600};
    on_all_threads([&](int) { counting.record(200); });
    writer.flush();
  }
}

/// One loop that moves to another thread of a pool every few steps.
void migrate(const rs::Writer& writer) {
  Counting counting{writer, "pool"};
  std::barrier turn_over(threads);
  on_all_threads([&](int thread) {
    for (int turn = 0; turn < 1000; ++turn) {
      counting.record(turn * 3 % threads == thread ? 8 : 0);
      turn_over.arrive_and_wait();
    }
  });
}

void train(const rs::Writer& writer, int first, int end, double value) {
  const auto mean =
      writer.scalar_series("mean", {.reduce = rs::Reduce::mean, .contributors = threads});
  const auto pooled = writer.histogram_series("pooled", {.reduce = rs::Reduce::sum});
  std::barrier step_done(threads);
  on_all_threads([&](int thread) {
    for (int step = first; step < end; ++step) {
      mean.record(value + thread, step);
      pooled.record(wave(100, thread + 1), step);
      step_done.arrive_and_wait();
    }
  });
  for (int step = first; step < end; ++step) {
    writer.scalar("plain", value, step);
  }
}

}  // namespace

bool parallel(const path& directory) {
  const rs::Writer writer(directory / "order");
  Counting counting{writer, "counter"};
  std::latch start(threads);
  on_all_threads([&](int) {
    start.arrive_and_wait();
    counting.record(10'000);
  });
  pause_one(writer);
  come_and_go(writer);
  migrate(writer);

  // It crashes at step 100 and at step 130, and goes back to checkpoints. First as a new process
  // would, and then without closing.
  const rs::WriterOptions rotating{.rotate_bytes = 2000, .merge_wait = std::chrono::hours(1)};
  train(rs::Writer(directory / "resumed", rotating), 0, 100, 1);
  const rs::Writer resumed(directory / "resumed", rotating);
  resumed.resume_from(60);
  train(resumed, 60, 130, 2);
  resumed.resume_from(110);
  train(resumed, 110, 120, 3);
  return writer.close().ok() && resumed.close().ok();
}

bool spike(const path& directory) {
  const rs::Writer writer(directory);
  const auto latency =
      writer.scalar_series("latency", {.window = {.steps = 10'000, .percentiles = true}});
  for (int step = 0; step < 10'000'000; ++step) {
    latency.record(step == 7'654'321 ? 5000 : 1 + (step % 1000), step);
  }
  return writer.close().ok() && writer.stats().written == 10'000'000;
}

bool ranks(const path& directory) {
  const rs::Writer each(directory / "each", {.ranks = rs::Ranks::sub_runs});
  const rs::Writer first(directory / "first", {.ranks = rs::Ranks::first_only});
  const rs::Writer careless(directory / "careless");
  const rs::Rank place = rs::launcher_rank().value_or(rs::Rank());
  for (int step = 0; step < 50; ++step) {
    for (const rs::Writer& writer : {each, first, careless}) {
      writer.scalar("rank", place.rank, step);
    }
  }
  // Rank r has batches of r + 1, and all go back to a checkpoint once.
  const rs::Writer job(directory / "job", {.ranks = rs::Ranks::sub_runs});
  const auto loss = job.scalar_series("loss", {.reduce = rs::Reduce::mean, .spread = true});
  for (const int life : {1, 2}) {
    job.resume_from(life == 1 ? 0 : 30);
    for (int step = life == 1 ? 0 : 30; step < 30 + (10 * life); ++step) {
      loss.record_weighted((100L * life) + place.rank, place.rank + 1, step);
      job.scalar("plain", step + place.rank, step);
    }
  }
  return job.close().ok() && each.close().ok() && first.close().ok() && careless.close().ok();
}

}  // namespace scenarios
