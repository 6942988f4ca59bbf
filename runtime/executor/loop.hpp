#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "executor/drainer.hpp"
#include "executor/signal_flush.hpp"
#include "threads/pool.hpp"

namespace ringscribe::detail {

/// The draining thread. It makes passes over the rings, keeps the timers of all strands, and never
/// touches a file. Thread-safe.
class Loop {
 public:
  Loop(ProducerQueues& queues, ThreadStarter& starter);
  ~Loop() { stop(); }
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

  asio::io_context& context() noexcept { return io_; }
  [[nodiscard]] WorkerLabels& labels() noexcept { return drainer_.labels(); }

  void add(Address address) { drainer_.add(std::move(address)); }
  /// Calls `then` on the draining thread, once all calls so far are on their way to their strands.
  void after_pass(std::function<void(Drainer&)> then);
  void stop();

 private:
  static constexpr double longest_pause = 0.05;

  void run();
  void listen();
  void pass();
  void schedule(double seconds);
  void save_for_signal(std::uint64_t request);

  asio::io_context io_{1};
  Drainer drainer_;
  asio::posix::stream_descriptor wakeups_;
  std::uint64_t wakeup_count_ = 0;
  asio::steady_timer timer_{io_};
  /// Between two passes, in seconds.
  double pause_ = longest_pause;
  // These three are steady seconds.
  double last_lively_ = -never;
  double lively_until_ = 0;
  double next_signal_check_ = 0;
  SignalFlush signals_;
  Thread thread_;
};

}  // namespace ringscribe::detail
