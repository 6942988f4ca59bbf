#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <thread>
#include <vector>

#include "children/children.hpp"

namespace ringscribe::test::children {
namespace {

/// Runs `body` in a forked child, which then exits normally.
template <class Body>
void in_child(Body body) {
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(120);
    body();
    std::exit(0);  // NOLINT(concurrency-mt-unsafe): exiting is what is tested
  }
  int status = -1;
  require(::waitpid(child, &status, 0) == child && status == 0);
}

/// Three children share the parent's worker, episode logger and rate meter.
const Scenario actors("actors", [](const path& directory, long /*number*/) {
  const Writer writer(directory, {.merge_wait = std::chrono::hours(1), .combine = true});
  const Writer actor = writer.worker({.prefix = "train", .record_if = stride_gate(2)});
  const ScalarSeries sum = actor.scalar_series("sum", {.reduce = Reduce::sum});
  EpisodeLogger episodes(writer);
  RateMeter rate(
      writer.scalar_series("rate", {.record_if = [](std::int64_t step) { return step > 0; }}), {});
  rate.add(1'000'000, 0);
  for (int child = 0; child < 3; ++child) {
    in_child([&] {
      for (int step = 0; step < 4; ++step) {
        sum.record(1, step);
        episodes.log({{"return", child}});
      }
      while (!rate.add(0, 1)) {
      }
    });
  }
  require(episodes.episode() == 12);
});

/// Forks while other threads take every lock that the library has. Says `p<N>` for the parent's
/// steps.
const Scenario forks("forks", [](const path& directory, long count) {
  const Writer writer(directory, {.merge_wait = std::chrono::hours(1)});
  const ScalarSeries mean = writer.scalar_series("mean", {.reduce = Reduce::mean});
  std::atomic<bool> done = false;
  std::atomic<std::int64_t> steps = 0;
  std::vector<std::jthread> threads;
  threads.emplace_back([&] {
    for (; !done; ++steps) {
      record_steps(writer, steps, steps + 1);
      writer.text("note/" + std::to_string(steps % 1000), "hello", steps);
      static_cast<void>(writer.stats());
    }
  });
  threads.emplace_back([&] {
    while (!done) {
      std::thread([&] {
        Writer(directory.parent_path() / "other", {.record_if = stride_gate(2)}).scalar("y", 0, 0);
      }).join();
    }
  });
  for (long i = 0; i < count; ++i) {
    in_child([&] {
      require(writer.should_record(0) && writer.flush().ok() && writer.stats().accepted == 0);
      const RecordIf gate(stride_gate(1));
      require(mean.record(1, 0) && mean.record(3, 0) && writer.text("child", "hello", 0));
      require(writer.stats().accepted == 3);
      if (i == 0) {
        in_child([&] { require(writer.scalar_series("grandchild").record(0, 0)); });
      }
    });
  }
  in_child([&] { require(writer.close().ok() && !writer.scalar("never", 0, 0)); });
  in_child([&] {
    // The sub-run cannot be made at first.
    const path obstacle = directory / ("fork-" + std::to_string(::getpid()));
    create_symlink("nowhere", obstacle);
    require(!writer.text("child", "hello", 0) && !writer.flush().ok());
    remove(obstacle);
    while (!writer.text("child", "hello", 0)) {
    }
    require(mean.record(2, 0) && writer.flush().ok());
  });
  done = true;
  threads.clear();
  say('p', steps);
});

const Scenario forks_while_time_is_published(
    "forks_while_time_is_published", [](const path& directory, long) {
      const Writer writer(directory, {.clock = Clock::coarse});
      for (std::int64_t step = 0; detail::published_time.nanos == 0; step += 3000) {
        record_steps(writer, step, step + 3000);
        require(writer.flush().ok());
      }
      in_child([] { require(detail::published_time.nanos == 0); });
    });

const Scenario descriptors_on_exec("descriptors_on_exec", [](const path& directory, long) {
  const auto inheritable = [] {
    int count = 0;
    for (int descriptor = 0; descriptor < 256; ++descriptor) {
      count += ::fcntl(descriptor, F_GETFD) == 0 ? 1 : 0;
    }
    return count;
  };
  const int before = inheritable();
  const long all_before = open_descriptors();
  const Writer writer(directory);
  require(writer.scalar("x", 0, 0) && writer.flush().ok());
  require(open_descriptors() > all_before && inheritable() == before);
});

/// Is killed, and leaves a forked worker behind, which says `w<its id>`.
const Scenario orphans_a_worker("orphans_a_worker", [](const path& directory, long) {
  const Writer writer(directory);
  if (::fork() == 0) {
    ::alarm(120);
    say('w', ::getpid());
  }
  ::pause();
});

}  // namespace

}  // namespace ringscribe::test::children
