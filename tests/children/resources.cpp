#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>
#include <vector>

#include "children/children.hpp"
#include "support/faulty_disk.hpp"
#include "support/held_drain.hpp"

namespace ringscribe::test::children {
namespace {

void set_limit(int resource, rlim_t most) {
  rlimit limit{};
  require(::getrlimit(resource, &limit) == 0);
  limit.rlim_cur = std::min(most, limit.rlim_max);
  require(::setrlimit(resource, &limit) == 0);
}

/// With no timer, whose retry during a fault would leave an error for the close.
WriterOptions quiet(long drop) {
  return {.overflow = drop != 0 ? Overflow::drop : Overflow::block,
          .flush_interval = std::chrono::hours(1),
          .on_error = [](const Status&) {}};
}

/// Runs `round` ten times, and requires that the last nine leave nothing behind.
template <class Round>
void require_flat(Round round, std::size_t slack = 100'000) {
  round(0);
  const std::size_t heap = heap_bytes();
  const long descriptors = open_descriptors();
  const long threads = process_status("Threads");
  for (int i = 1; i < 10; ++i) {
    round(i);
  }
  require(heap_bytes() < heap + slack);
  require(open_descriptors() == descriptors);
  constexpr long started_on_demand = 6;
  // A joined thread is still counted for a moment.
  while (process_status("Threads") > threads + started_on_demand) {
    std::this_thread::yield();
  }
}

const Scenario short_threads("short_threads", [](const path& directory, long count) {
  // With no timers, the first round grows the buffers as much as any other.
  const Writer writer(directory, {.flush_interval = std::chrono::hours(1),
                                  .on_warning = [](std::string_view) {},
                                  .merge_wait = std::chrono::hours(1)});
  const ScalarSeries sum = writer.scalar_series("sum", {.reduce = Reduce::sum});
  require_flat([&](int round) {
    for (long step = round * count / 10; step < (round + 1) * count / 10; ++step) {
      std::thread([&] { require(writer.scalar("x", 0, step) && sum.record(1, step)); }).join();
    }
    require(writer.flush().ok() && writer.flush().ok());
  });
});

const Scenario one_scalar("one_scalar", [](const path& directory, long) {
  // In KiB. It is what `mlockall` would have to find pages for.
  const long writable = process_status("VmData");
  const long threads = process_status("Threads");
  const Writer writer(directory);
  require(writer.scalar("x", 1, 0) && writer.flush().ok());
  require(process_status("Threads") <= threads + 3);
  require(process_status("VmData") <= writable + 16'000);
});

const Scenario short_writers("short_writers", [](const path& directory, long count) {
  require_flat([&](int round) {
    for (long i = round * count / 10; i < (round + 1) * count / 10; ++i) {
      record_steps(Writer(directory / std::to_string(i)), 0, 3);
    }
  });
});

const Scenario many_open_writers("many_open_writers", [](const path& directory, long count) {
  set_limit(RLIMIT_NOFILE, 64);
  std::vector<Writer> writers;
  for (long i = 0; i < count; ++i) {
    record_steps(
        writers.emplace_back(directory / std::to_string(i), WriterOptions{.keep_file_open = false}),
        0, 2);
  }
  for (const Writer& writer : writers) {
    require(writer.flush().ok());
    record_steps(writer, 2, 3);
  }
});

const Scenario stalled_memory("stalled_memory", [](const path& directory, long) {
  const auto disk = std::make_shared<FaultyDisk>();
  const Runtime runtime = disk->start_runtime({.ring_bytes = 8 << 20, .payload_bytes = 1 << 20});
  const Writer writer(runtime, directory,
                      {.overflow = Overflow::drop, .on_warning = [](std::string_view) {}});
  disk->stall();
  record_steps(writer, 0, 1);
  writer.request_flush();
  disk->wait_until_stalled();
  std::uint64_t calls = 1;
  constexpr std::size_t for_the_calls_that_wait = 500'000;
  require_flat(
      [&](int) {
        for (int i = 0; i < 50; ++i, calls += 2) {
          std::thread([&] {
            writer.scalar("y", 0, calls);
            writer.text("note", std::string(100'000, 'n'), calls);
          }).join();
        }
        const HeldDrain after_a_pass(runtime);
      },
      for_the_calls_that_wait);
  disk->resume();
  require(writer.close().ok());
  const Stats stats = writer.stats();
  require(stats.dropped > 0 && stats.written + stats.dropped == calls);
});

const Scenario limited_at_close("limited_at_close", [](const path& directory, long bytes) {
  const Writer writer(directory, quiet(0));
  record_steps(writer, 0, 1);
  require(writer.flush().ok());
  set_limit(RLIMIT_FSIZE, static_cast<rlim_t>(bytes));
  writer.close();
});

// Each of these accepts the steps 0 to 999, meets a real fault and recovers.

const Scenario file_size_limit("file_size_limit", [](const path& directory, long drop) {
  const Writer writer(directory, quiet(drop));
  set_limit(RLIMIT_FSIZE, 5000);
  record_steps(writer, 0, 500);
  require(writer.text("too long for any file", std::string(6000, 'x'), 0));
  require(writer.flush().code() == std::errc::file_too_large);
  record_steps(writer, 500, 1000);
  writer.close();
  require(writer.stats().failed == 1);
});

const Scenario no_descriptors("no_descriptors", [](const path& directory, long drop) {
  WriterOptions options = quiet(drop);
  options.rotate_bytes = 5000;
  const Writer writer(directory, options);
  set_limit(RLIMIT_NOFILE, 3);
  record_steps(writer, 0, 500);
  require(writer.flush().code() == std::errc::too_many_files_open);
  set_limit(RLIMIT_NOFILE, 1024);
  record_steps(writer, 500, 1000);
  require(writer.close().ok());
});

/// Exits with 77 where a process may not mount a file system of its own.
const Scenario full_tmpfs("full_tmpfs", [](const path& directory, long drop) {
  const path small = directory.parent_path() / "small";
  create_directories(small);
  if (::unshare(CLONE_NEWNS) != 0 ||
      ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
      ::mount("tmpfs", small.c_str(), "tmpfs", 0, "size=128k") != 0) {
    ::_exit(77);
  }
  const Writer writer(small / "run", quiet(drop));
  std::ofstream(small / "filler") << std::string(200'000, 'f');
  record_steps(writer, 0, 500);
  require(writer.flush().code() == std::errc::no_space_on_device);
  remove(small / "filler");
  record_steps(writer, 500, 1000);
  require(writer.close().ok());
  copy(small / "run", directory);
});

/// Signals with no restart land on a caller that waits for room, and for flushes.
const Scenario interrupted("interrupted", [](const path& directory, long) {
  struct sigaction action{};
  action.sa_handler = [](int) {};
  const itimerval often{{0, 200}, {0, 200}};
  require(::sigaction(SIGALRM, &action, nullptr) == 0 &&
          ::setitimer(ITIMER_REAL, &often, nullptr) == 0);
  const Writer writer(Runtime({.ring_bytes = 1024}), directory);
  for (int first = 0; first < 1000; first += 100) {
    record_steps(writer, first, first + 100);
    require(writer.sync(std::chrono::minutes(5)).ok());
  }
});

}  // namespace

}  // namespace ringscribe::test::children
