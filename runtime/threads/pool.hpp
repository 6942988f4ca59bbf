#pragma once

#include <atomic>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "threads/thread_starter.hpp"

namespace ringscribe::detail {

namespace asio = boost::asio;

/// Threads that start when there is work for them. Thread-safe. It must be owned by a `shared_ptr`,
/// and be stopped before the loop is destroyed.
class Pool : public std::enable_shared_from_this<Pool> {
 public:
  struct Shape {
    ThreadKind kind;
    std::size_t usual_threads = 1;
    /// With it, work that finds all threads stuck, as on a disk that hangs, gets further ones. They
    /// count as stuck if none takes new work for this long times their number. So work that is
    /// merely slow soon stops adding threads, and work that hangs does not.
    std::optional<std::chrono::milliseconds> patience = {};
  };

  /// What Asio needs to run strands and completions on the pool.
  class Executor {
   public:
    explicit Executor(Pool& pool) noexcept : pool_(&pool) {}

    [[nodiscard]] asio::io_context& context() const noexcept { return pool_->loop_; }
    void on_work_started() const noexcept {}
    void on_work_finished() const noexcept {}
    void post(auto&& work, const auto& /*allocator*/) const {
      pool_->submit(std::forward<decltype(work)>(work));
    }
    void dispatch(auto&& work, const auto& allocator) const {
      post(std::forward<decltype(work)>(work), allocator);
    }
    void defer(auto&& work, const auto& allocator) const {
      post(std::forward<decltype(work)>(work), allocator);
    }
    bool operator==(const Executor&) const = default;

   private:
    Pool* pool_;
  };

  /// The timers of the pool and of its strands wait in `loop`, whose thread nothing may block.
  Pool(asio::io_context& loop, std::shared_ptr<ThreadStarter> starter, Shape shape)
      : loop_(loop), starter_(std::move(starter)), shape_(shape), watchdog_(std::in_place, loop) {}

  Executor executor() noexcept { return Executor(*this); }
  /// Starts the usual threads now, or throws.
  void start_threads();
  /// Drops the work that has not begun. Without `join`, threads that are at work end by themselves.
  void stop(bool join = true);

  template <class Work>
  void submit(Work&& work) {
    ++unfinished_;
    asio::post(queue_, [this, work = std::forward<Work>(work)]() mutable {
      ++begun_;
      const Finishing finishing{unfinished_};
      auto own = std::move(work);  // What it holds is let go before it counts as finished.
      own();
    });
    if (lacks_threads()) {
      staff();
    }
  }

 private:
  struct Finishing {
    std::atomic<std::size_t>& unfinished;
    ~Finishing() { --unfinished; }
  };

  [[nodiscard]] bool lacks_threads() const noexcept { return unfinished_ > count_; }
  void staff();
  void serve(std::list<Thread>::iterator self, bool lasts);
  // Under the mutex.
  [[nodiscard]] bool may_grow() const noexcept { return shape_.patience || count_ == 0; }
  void add_thread();
  void add_threads(std::size_t count) noexcept;
  void watch();

  asio::io_context& loop_;
  std::shared_ptr<ThreadStarter> starter_;
  Shape shape_;
  asio::io_context queue_;
  asio::executor_work_guard<asio::io_context::executor_type> open_{queue_.get_executor()};

  // Sequentially consistent, so either a thread that is about to end sees new work, or whoever
  // gives that work sees that the thread is gone.
  std::atomic<std::size_t> unfinished_{0};
  std::atomic<std::uint64_t> begun_{0};
  std::atomic<std::size_t> count_{0};

  std::mutex mutex_;
  std::list<Thread> threads_;
  /// Absent once the pool is stopped.
  std::optional<asio::steady_timer> watchdog_;
  bool watching_ = false;
};

/// Runs handlers one at a time and in order, on any thread of a pool.
using Strand = asio::strand<Pool::Executor>;

}  // namespace ringscribe::detail
