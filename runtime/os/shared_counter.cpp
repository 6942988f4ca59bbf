#include "os/shared_counter.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <functional>
#include <new>
#include <sstream>

#include "os/clock.hpp"

namespace ringscribe::detail {
namespace {

/// The content of a file in memory.
struct Counters {
  /// Tells it from any other file that the same descriptor of the same process may be by now.
  std::uint64_t id;
  std::atomic<std::uint64_t> taken;
  std::array<SharedCounter, 32'766> counters;
};

struct Mapping {
  int descriptor;
  Counters* memory;
  Mapping* next;
};

/// It only grows. The release in `map` pairs with the acquire of whoever walks it.
constinit std::atomic<Mapping*> mappings{nullptr};

/// Closes the descriptor if it fails. `id` is set in a new file, and must match in an old one.
Mapping* map(int descriptor, std::uint64_t id, bool is_new) noexcept {
  struct stat file{};
  const bool sized = is_new ? ::ftruncate(descriptor, sizeof(Counters)) == 0
                            : ::fstat(descriptor, &file) == 0 && file.st_size == sizeof(Counters);
  void* const memory =
      sized ? ::mmap(nullptr, sizeof(Counters), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)
            : MAP_FAILED;
  if (memory != MAP_FAILED) {
    auto* const counters = static_cast<Counters*>(memory);
    if (is_new) {
      counters->id = id;
    }
    if (auto* const added = counters->id == id ? new (std::nothrow)
                                                     Mapping{descriptor, counters, mappings.load()}
                                               : nullptr) {
      while (!mappings.compare_exchange_weak(added->next, added)) {
      }
      return added;
    }
    ::munmap(memory, sizeof(Counters));
  }
  ::close(descriptor);
  return nullptr;
}

Mapping* map_new() noexcept {
  // Past the limit on a file's size, the kernel would send a signal.
  if (rlimit limit{}; ::getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < sizeof(Counters)) {
    return nullptr;
  }
  const int descriptor = ::memfd_create("ringscribe-counters", MFD_CLOEXEC);
  const auto id = std::bit_cast<std::uint64_t>(unix_seconds()) ^
                  (static_cast<std::uint64_t>(::getpid()) << 40U);
  return descriptor >= 0 ? map(descriptor, id, true) : nullptr;
}

}  // namespace

SharedCounter* new_shared_counter(std::int64_t first) noexcept {
  for (const Mapping* last = mappings.load(); last != nullptr || (last = map_new()) != nullptr;
       last = nullptr) {
    if (const std::uint64_t index = last->memory->taken++; index < last->memory->counters.size()) {
      last->memory->counters[index] = first;
      return &last->memory->counters[index];
    }
  }
  return nullptr;
}

std::string address_of(const SharedCounter& counter) {
  for (const Mapping* one = mappings.load(); one != nullptr; one = one->next) {
    const auto& counters = one->memory->counters;
    if (std::less_equal()(&counters.front(), &counter) &&
        std::less_equal()(&counter, &counters.back())) {
      return std::to_string(::getpid()) + ' ' + std::to_string(one->descriptor) + ' ' +
             std::to_string(one->memory->id) + ' ' + std::to_string(&counter - counters.data());
    }
  }
  return {};
}

SharedCounter* shared_counter_at(const std::string& address) {
  int process = 0;
  int descriptor = 0;
  std::uint64_t id = 0;
  std::size_t index = 0;
  if (!(std::istringstream(address) >> process >> descriptor >> id >> index)) {
    return nullptr;
  }
  const Mapping* found = mappings.load();
  while (found != nullptr && found->memory->id != id) {
    found = found->next;
  }
  if (found == nullptr) {
    const std::string path =
        "/proc/" + std::to_string(process) + "/fd/" + std::to_string(descriptor);
    // The descriptor may be anything by now, so nothing else is opened.
    struct stat file{};
    const bool likely = ::stat(path.c_str(), &file) == 0 && S_ISREG(file.st_mode) &&
                        file.st_size == sizeof(Counters);
    const int own = likely ? ::open(path.c_str(), O_RDWR | O_CLOEXEC) : -1;
    found = own >= 0 ? map(own, id, false) : nullptr;
  }
  return found != nullptr && index < found->memory->counters.size()
             ? &found->memory->counters[index]
             : nullptr;
}

}  // namespace ringscribe::detail
