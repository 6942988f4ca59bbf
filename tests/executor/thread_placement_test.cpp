#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <mutex>
#include <set>

#include "support/fixture.hpp"

namespace ringscribe::test {
namespace {

std::vector<int> own_cpus() {
  cpu_set_t set;
  ::sched_getaffinity(0, sizeof set, &set);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(static_cast<std::size_t>(cpu), &set)) {
      cpus.push_back(cpu);
    }
  }
  return cpus;
}

int own_nice() { return ::getpriority(PRIO_PROCESS, static_cast<id_t>(::gettid())); }

// Programs may keep their options so.
constexpr RuntimeOptions kept_options{.ring_bytes = 4096};
static_assert(!kept_options.threads.on_start);

class ThreadPlacement : public RunTest {
 protected:
  /// Has each thread note how it runs.
  ThreadOptions observed(ThreadOptions options = {}) {
    options.on_start = [this] {
      std::array<char, 16> name{};
      ::pthread_getname_np(::pthread_self(), name.data(), name.size());
      const std::scoped_lock lock(mutex);
      names.insert(name.data());
      cpus.insert(own_cpus());
      nices.insert(own_nice());
      policies.insert(::sched_getscheduler(0));
    };
    return options;
  }

  std::mutex mutex;
  std::set<std::string> names;
  std::set<std::vector<int>> cpus;
  std::set<int> nices;
  std::set<int> policies;
};

TEST_F(ThreadPlacement, ThreadsDoNotInheritFromAPinnedCreator) {
  on_threads(1, [&](int) {
    cpu_set_t one{};
    CPU_SET(static_cast<std::size_t>(own_cpus().back()), &one);
    const sched_param priority{};
    ASSERT_EQ(::sched_setaffinity(0, sizeof one, &one), 0);
    ASSERT_EQ(::sched_setscheduler(0, SCHED_BATCH, &priority), 0);
    const Runtime runtime({.threads = observed()});
  });
  EXPECT_THAT(cpus, ElementsAre(own_cpus()));
  EXPECT_THAT(policies, ElementsAre(::sched_getscheduler(0)));
}

TEST_F(ThreadPlacement, EveryThreadIsNamedAndPlacedAsAsked) {
  const std::vector all = own_cpus();
  const Runtime runtime({.threads = observed({.cpus = {all.back()}, .nice = 19})});
  EXPECT_THAT(names, ElementsAre("rs-archive", "rs-console", "rs-disk", "rs-drain", "rs-encode",
                                 "rs-handlers", "rs-write"));
  const Writer writer(runtime, run, {.upload = {.store = mirror_to(root / "mirror")}});
  EXPECT_TRUE(writer.close().ok());
  const std::scoped_lock lock(mutex);
  EXPECT_TRUE(names.contains("rs-upload"));
  EXPECT_THAT(cpus, ElementsAre(ElementsAre(all.back())));
  EXPECT_THAT(nices, ElementsAre(19));
  EXPECT_EQ(own_cpus(), all);
}

TEST_F(ThreadPlacement, WhatCannotBeDoneIsThrown) {
  const auto start = [](const ThreadOptions& options) { const Runtime one({.threads = options}); };
  EXPECT_THAT(refusal([&] { start({.cpus = {0, -1}}); }), HasSubstr("cpus must be from 0"));
  EXPECT_THAT(refusal([&] { start({.nice = 20}); }), HasSubstr("nice must be from -20 to 19"));
  EXPECT_THROW(start({.cpus = {1023}}), std::system_error);
  EXPECT_THROW(start({.on_start = [] { throw std::range_error("no"); }}), std::range_error);
}

}  // namespace
}  // namespace ringscribe::test
