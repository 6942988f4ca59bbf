#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <thread>
#include <vector>

#include "children/children.hpp"
#include "enqueue/tallies.hpp"

namespace ringscribe::test::children {
namespace {

/// On every thread of the process, for good.
void refuse_membarrier() {
  std::array<sock_filter, 4> steps{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_membarrier, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog filter{steps.size(), steps.data()};
  require(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  require(::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter) == 0);
}

/// Whether this thread's values of the process's one distribution take the path with no fence.
bool counts_with_no_fence() {
  require(detail::thread_cache.tally_count == 1);
  return detail::thread_cache.tallies[0]->open.load() != &detail::closed_buckets();
}

/// Threads count until the writer closes, and it prints how many values they were told had counted.
/// With the number 1, `membarrier` is refused while they do. With 0 it is from the start.
const Scenario without_membarrier("without_membarrier", [](const path& directory, long midway) {
  if (midway == 0 && detail::can_fence_all_threads()) {
    refuse_membarrier();
    ::execl("/proc/self/exe", "children", "without_membarrier", directory.c_str(), "0", nullptr);
    require(false);
  }
  const bool could_fence = detail::can_fence_all_threads();
  const Writer writer(directory, {.on_warning = [](std::string_view) {}});
  const Distribution values = writer.distribution("x", {.interval = std::chrono::milliseconds(1)});
  require(values.add(3));
  require(counts_with_no_fence() == could_fence);
  std::atomic<std::int64_t> counted{1};
  std::vector<std::jthread> threads(3);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      std::int64_t own = 0;
      while (values.add(3)) {
        ++own;
      }
      counted += own;
    });
  }
  for (int round = 0; round < 40; ++round) {
    if (round == 10) {
      refuse_membarrier();
    }
    require(writer.flush().ok());
  }
  require(!counts_with_no_fence());
  require(writer.close().ok());
  threads.clear();
  say('n', counted);
});

}  // namespace
}  // namespace ringscribe::test::children
