#include "enqueue/thread_key.hpp"

#include <mutex>

#include "enqueue/key_pool.hpp"
#include "os/process.hpp"

namespace ringscribe::detail {
namespace {

struct ThreadKeys {
  std::mutex mutex;
  KeyPool pool{20, "gates and distributions"};
};

/// Never destroyed, since static gates outlive any destructor.
[[gnu::constructor]] ThreadKeys& thread_keys() {
  static ThreadKeys* const keys = [] {
    const auto unlock = [] { thread_keys().mutex.unlock(); };
    on_fork([] { thread_keys().mutex.lock(); }, unlock, unlock);
    return new ThreadKeys;
  }();
  return *keys;
}

std::uint64_t take_thread_key() {
  const std::scoped_lock lock(thread_keys().mutex);
  return thread_keys().pool.take();
}

}  // namespace

ThreadKey::ThreadKey()
    : key(take_thread_key()), index(static_cast<std::uint32_t>(thread_keys().pool.index(key))) {}

ThreadKey::~ThreadKey() {
  const std::scoped_lock lock(thread_keys().mutex);
  thread_keys().pool.give_back(key);
}

}  // namespace ringscribe::detail
