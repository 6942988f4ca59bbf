// Processes that die.

#include "children/deaths.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <barrier>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <limits>
#include <thread>

#include "children/children.hpp"
#include "support/faulty_disk.hpp"

namespace ringscribe::test::children {
namespace {

/// Nothing but a death or an alarm brings a point to the file.
WriterOptions patient() {
  return {.flush_interval = std::chrono::hours(1), .merge_wait = std::chrono::hours(1)};
}

void prepare_to_die() {
  const rlimit no_core{};
  require(::setrlimit(RLIMIT_CORE, &no_core) == 0);
  // A test runner may have been started with it ignored.
  std::signal(SIGINT, SIG_DFL);
}

char* map_page(int protection, int file = -1) {
  void* const page =
      ::mmap(nullptr, 4096, protection, MAP_SHARED | (file < 0 ? MAP_ANONYMOUS : 0), file, 0);
  require(page != MAP_FAILED);
  return static_cast<char*>(page);
}

void touch(volatile char* page) { *page = 1; }

int overflow(const volatile int* depth) {
  const volatile int deeper = *depth + 1;
  return deeper == std::numeric_limits<int>::max() ? 0 : overflow(&deeper) + deeper;
}

[[noreturn]] void die_by(Death death) {
  const volatile int zero = 0;
  switch (death) {
    case Death::segv:
      touch(map_page(PROT_NONE));
      break;
    case Death::stack_overflow:
      overflow(&zero);
      break;
    case Death::bus:
      touch(map_page(PROT_WRITE, ::memfd_create("empty", 0)));
      break;
    case Death::abort:
      std::abort();
    case Death::terminate:
      std::set_terminate(std::abort);  // The default prints a line.
      std::terminate();
    case Death::kill:
    case Death::term:
    case Death::interrupt:
    case Death::hangup:
      ::kill(::getpid(), signal_of(death));
      break;
    case Death::arithmetic:
    case Death::illegal:
      std::raise(signal_of(death));
      break;
  }
  for (;;) {
    ::pause();
  }
}

Death death_in(long number) { return static_cast<Death>(number % 100); }

/// One thread records without a pause, and counts its accepted calls in the file `accepted` beside
/// the run. Another records the other tags up to a step, and then dies. The number is that step
/// times 100, plus a `Death`.
const Scenario dies("dies", [](const path& directory, long number) {
  std::signal(SIGHUP, SIG_DFL);
  prepare_to_die();
  const Writer writer(directory, patient());
  const int file =
      ::open((directory.parent_path() / "accepted").c_str(), O_RDWR | O_CREAT | O_TRUNC, 0600);
  require(::ftruncate(file, sizeof(std::int64_t)) == 0);
  auto& accepted =
      *reinterpret_cast<std::atomic<std::int64_t>*>(map_page(PROT_READ | PROT_WRITE, file));
  const ScalarSeries mean = writer.scalar_series("mean", {.reduce = Reduce::mean});
  const ScalarSeries window =
      writer.scalar_series("window", {.window = {.time = std::chrono::hours(1)}});
  writer.scalar("shared", 0, 0);
  const std::jthread dying([&] {
    for (std::int64_t step = 0; step < number / 100; ++step) {
      require(writer.scalar("shared", 0, step + 1) && mean.record(1, step) &&
              window.record(1, step) && writer.text("note", "hello", step));
    }
    die_by(death_in(number));
  });
  for (;;) {
    accepted += writer.scalar("x", 0, accepted) ? 1 : 0;
    std::this_thread::yield();
  }
});

const Scenario two_crash("two_crash", [](const path& directory, long) {
  prepare_to_die();
  const Writer writer(directory, patient());
  record_steps(writer, 0, 100);
  std::barrier together(3);
  for (int i = 0; i < 2; ++i) {
    std::thread([&together] {
      together.arrive_and_wait();
      die_by(Death::segv);
    }).detach();
  }
  together.arrive_and_wait();
  ::pause();
});

/// The main thread reaches its end while another's crash is being handled.
const Scenario exits_meanwhile("exits_meanwhile", [](const path& directory, long) {
  prepare_to_die();
  const auto disk = std::make_shared<FaultyDisk>();
  const auto* const writer = new Writer(disk->start_runtime(), directory, patient());
  record_steps(*writer, 0, 100);
  disk->stall();
  std::thread(die_by, Death::abort).detach();
  disk->wait_until_stalled();
  disk->resume();
});

const Scenario dies_on_stalled_disk("dies_on_stalled_disk", [](const path& directory, long) {
  prepare_to_die();
  const auto disk = std::make_shared<FaultyDisk>();
  const Writer writer(disk->start_runtime(), directory, patient());
  disk->stall();
  record_steps(writer, 0, 100);
  die_by(Death::term);
});

/// The allocator finds out, and aborts while it holds its lock.
const Scenario corrupts_heap("corrupts_heap", [](const path& directory, long) {
  prepare_to_die();
  const Writer writer(directory, patient());
  record_steps(writer, 0, 100);
  ::close(STDERR_FILENO);
  // NOLINTBEGIN: the fault is the point
  char* const volatile block = static_cast<char*>(std::malloc(5000));
  char* const volatile next = static_cast<char*>(std::malloc(5000));
  std::memset(block, 0xFF, 5000 + 32 + static_cast<std::size_t>(next == nullptr));
  std::free(block);
  // NOLINTEND
  die_by(Death::abort);
});

/// With 0 the draining thread crashes, and with 1 the one that runs handlers.
const Scenario own_thread_crashes("own_thread_crashes", [](const path& directory, long which) {
  prepare_to_die();
  const Writer other(directory, patient());
  record_steps(other, 0, 100);
  const auto disk = std::make_shared<FaultyDisk>();
  std::atomic<bool> crash = false;
  disk->before_change = [&crash] { crash ? die_by(Death::segv) : void(); };
  const Writer writer(disk->start_runtime(), directory / "crashing",
                      {.on_warning = [](std::string_view) { die_by(Death::segv); }});
  crash = which == 0;
  for (int call = 0; call < (which == 0 ? 1 : 100); ++call) {
    writer.scalar("again", 0, 0);
  }
  ::pause();
});

char* guarded = nullptr;

/// It has a handler that mends a fault, one that notes a request, and ignores another.
const Scenario has_handlers("has_handlers", [](const path& directory, long) {
  guarded = map_page(PROT_NONE);
  struct sigaction mend{};
  mend.sa_flags = SA_SIGINFO;
  mend.sa_sigaction = [](int, siginfo_t* info, void*) {
    if (info->si_addr != guarded || ::mprotect(guarded, 4096, PROT_WRITE) != 0) {
      say('g', 0);
      std::signal(SIGSEGV, SIG_DFL);
    }
  };
  require(::sigaction(SIGSEGV, &mend, nullptr) == 0);
  std::signal(SIGTERM, [](int) { say('t', 0); });  // NOLINT(bugprone-signal-handler): it is safe
  std::signal(SIGHUP, SIG_IGN);
  prepare_to_die();
  const Writer writer(directory, patient());
  for (int round = 0; round < 2; ++round) {
    record_steps(writer, 50L * round, 50L * (round + 1));
    std::raise(SIGHUP);
    std::raise(SIGTERM);
    require(writer.stats().written == (round == 0 ? 0U : 50U));
    require(::mprotect(guarded, 4096, PROT_NONE) == 0);
    touch(guarded);
  }
  require(writer.stats().written == 50);
  die_by(Death::segv);
});

/// It had a handler that ends the process by raising the signal, which it has left unblocked. Two
/// threads crash, and the main thread reaches its end meanwhile.
const Scenario handler_raises("handler_raises", [](const path& directory, long) {
  struct sigaction report{};
  report.sa_flags = SA_NODEFER;
  report.sa_handler = [](int number) {
    std::signal(number, SIG_DFL);
    std::raise(number);
    ::_exit(1);
  };
  require(::sigaction(SIGSEGV, &report, nullptr) == 0);
  prepare_to_die();
  const auto disk = std::make_shared<FaultyDisk>();
  const auto* const writer = new Writer(disk->start_runtime(), directory, patient());
  record_steps(*writer, 0, 100);
  disk->stall();
  std::thread(die_by, Death::segv).detach();
  disk->wait_until_stalled();
  std::thread(die_by, Death::segv).detach();
  disk->resume();
});

/// The signal comes while the thread is inside `fork`.
const Scenario terminated_in_fork("terminated_in_fork", [](const path& directory, long) {
  prepare_to_die();
  const Writer writer(directory, patient());
  record_steps(writer, 0, 100);
  std::thread([forker = ::pthread_self()] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    ::pthread_kill(forker, SIGTERM);  // NOLINT(*-bad-signal-to-kill-thread,cert-pos44-c): the point
  }).detach();
  for (;;) {
    if (::fork() == 0) {
      ::_exit(0);
    }
  }
});

/// Waits for what needs no handler to be written, and is then killed.
const Scenario killed_after_nan("killed_after_nan", [](const path& directory, long form) {
  const Writer writer(directory, patient());
  const ScalarSeries mean = writer.scalar_series("mean", {.reduce = Reduce::mean});
  const ScalarSeries window = writer.scalar_series("window", {.window = {.steps = 1000}});
  std::thread(record_steps, writer, 0, 50).join();
  record_steps(writer, 50, 100);
  require(mean.record(1, 0) && mean.record(1, 1) && window.record(1, 0));
  const ScalarSeries last =
      writer.scalar_series("last", {.reduce = form == 0 ? Reduce::mean : Reduce::none});
  const Writer worker = writer.worker();
  const std::array<std::function<bool()>, 7> forms{

      [&] { return last.record_weighted(NAN, 2, 0); },
      [&] { return last.record(INFINITY, 0); },
      [&] { return writer.scalar("last", -INFINITY, 0); },
      [&] { return worker.scalar("last", NAN, 0); },
      [&] { return writer.scalars({{"last", NAN}, {"other", 1}}, 0); },
      [&] { return writer.scalar("last", [] { return NAN; }, 0); },
      [&] { return writer.scalar("last", 1e39, 0); }};
  require(forms.at(static_cast<std::size_t>(form))());
  while (writer.stats().written != writer.stats().accepted) {
    std::this_thread::yield();
  }
  die_by(Death::kill);
});

}  // namespace
}  // namespace ringscribe::test::children
