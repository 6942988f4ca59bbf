#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <cstddef>
#include <functional>
#include <thread>
#include <utility>
#include <vector>

#include "threads/job_queue.hpp"
#include "threads/thread_starter.hpp"

namespace ringscribe::detail {

/// A fixed number of named threads, which complete their work on the executor's.
class ThreadPool {
 public:
  ThreadPool(boost::asio::io_context& io, ThreadStarter& starter, std::size_t threads,
             const char* name)
      : io_(io) {
    threads_.reserve(threads);
    try {
      while (threads_.size() < threads) {
        threads_.push_back(starter.start(name, [this] { pool_.attach(); }));
      }
    } catch (...) {
      stop();
      throw;
    }
  }

  ~ThreadPool() { stop(); }
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  Offload offload() {
    return [this](std::function<void()> work, std::function<void()> then) {
      boost::asio::post(pool_, [this, work = std::move(work), then = std::move(then)]() mutable {
        std::exchange(work, nullptr)();
        boost::asio::post(io_, std::move(then));
      });
    };
  }

 private:
  void stop() {
    pool_.stop();
    for (std::thread& thread : threads_) {
      thread.join();
    }
  }

  boost::asio::io_context& io_;
  boost::asio::thread_pool pool_{0};
  std::vector<std::thread> threads_;
};

}  // namespace ringscribe::detail
