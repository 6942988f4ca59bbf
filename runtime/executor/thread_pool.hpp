#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <cstddef>
#include <functional>
#include <utility>

#include "enqueue/thread_state.hpp"
#include "executor/job_queue.hpp"
#include "os/process.hpp"

namespace ringscribe::detail {

/// A pool of threads that complete their work on the executor's.
class ThreadPool {
 public:
  ThreadPool(boost::asio::io_context& io, std::size_t threads, const char* name)
      : io_(io), pool_(threads), name_(name) {}

  Offload offload() {
    return [this](std::function<void()> work, std::function<void()> then) {
      boost::asio::post(pool_, [this, work = std::move(work), then = std::move(then)]() mutable {
        if (!on_runtime_thread()) {
          mark_runtime_thread();
          set_os_thread_name(name_);
        }
        std::exchange(work, nullptr)();
        boost::asio::post(io_, std::move(then));
      });
    };
  }

 private:
  boost::asio::io_context& io_;
  boost::asio::thread_pool pool_;
  const char* name_;
};

}  // namespace ringscribe::detail
