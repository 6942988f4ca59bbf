#include "threads/pool.hpp"

#include <algorithm>
#include <chrono>
#include <exception>
#include <iterator>

#include "os/process.hpp"

namespace ringscribe::detail {
namespace {

/// For a pool that could start no thread at all.
constexpr std::chrono::milliseconds between_attempts{5};
/// How long a thread beyond the usual ones stays without work.
constexpr std::chrono::seconds longest_idle{10};

}  // namespace

void Pool::start_threads() {
  const std::scoped_lock lock(mutex_);
  while (count_ < shape_.usual_threads) {
    add_thread();
  }
}

void Pool::stop(bool join) {
  std::unique_lock lock(mutex_);
  watchdog_.reset();
  std::list<Thread> threads = std::move(threads_);
  lock.unlock();
  queue_.stop();
  for (Thread& thread : threads) {
    if (join) {
      thread.join();
    }
  }
}

void Pool::staff() {
  const std::scoped_lock lock(mutex_);
  if (watchdog_ && count_ < shape_.usual_threads) {
    add_threads(1);
  }
  if (watchdog_ && !watching_ && lacks_threads() && may_grow()) {
    watch();
  }
}

void Pool::add_thread() {
  const auto place = threads_.emplace(threads_.end());
  try {
    *place = starter_->start(
        shape_.kind, [self = shared_from_this(), place, lasts = count_ < shape_.usual_threads] {
          self->serve(place, lasts);
        });
  } catch (...) {
    threads_.erase(place);
    throw;
  }
  ++count_;
}

void Pool::add_threads(std::size_t count) noexcept {
  try {
    for (; count != 0; --count) {
      add_thread();
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the watchdog tries again
  }
}

void Pool::watch() {
  watching_ = true;
  // NOLINTBEGIN(bugprone-unchecked-optional-access): the callers have looked
  watchdog_->expires_after(shape_.patience.value_or(between_attempts) *
                           std::max<std::size_t>(count_, 1));
  watchdog_->async_wait([this, seen = begun_.load()](const boost::system::error_code& stopped) {
    if (stopped) {
      return;
    }
    std::unique_lock lock(mutex_);
    watching_ = false;
    if (const std::size_t unfinished = unfinished_, count = count_;
        watchdog_ && unfinished > count && may_grow()) {
      add_threads(begun_ == seen ? std::min(unfinished - count, std::max<std::size_t>(count, 1))
                                 : 0);
      watch();
      if (count_ == 0) {
        lock.unlock();
        queue_.poll();  // The system gives no thread, and a slow loop is better than a hang.
      }
    }
  });
  // NOLINTEND(bugprone-unchecked-optional-access)
}

void Pool::serve(std::list<Thread>::iterator self, bool lasts) {
  while (!queue_.stopped()) {
    try {
      if ((lasts ? queue_.run() : queue_.run_one_for(longest_idle)) != 0) {
        continue;
      }
    } catch (const std::exception& error) {
      print_diagnostic(error.what());  // Only a lack of memory gets here.
      continue;
    }
    const std::scoped_lock lock(mutex_);
    if (--count_; watchdog_ && !lacks_threads()) {
      threads_.erase(self);
      return;
    }
    ++count_;
  }
}

}  // namespace ringscribe::detail
