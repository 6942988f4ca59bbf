#include "executor/loop.hpp"

#include <algorithm>
#include <atomic>
#include <boost/asio/post.hpp>
#include <chrono>
#include <utility>

#include "os/fatal_signals.hpp"
#include "os/process.hpp"

namespace ringscribe::detail {
namespace {

// The pause between drains, in seconds. A drain takes the ring's indexes out of the producer's
// cache, so draining more often than needed slows every push.
constexpr double shortest_pause = 0.001;
/// The longest while calls keep coming to a writer that hands its events over at each pass. It
/// keeps what a kill loses under 20 ms, and each wake-up costs up to 0.1 ms of a virtual core.
constexpr double lively_pause = 0.014;
/// The pause is steered so that the fullest ring is this full at a drain.
constexpr double usual_fill = 0.2;

}  // namespace

Loop::Loop(ProducerQueues& queues, ThreadStarter& starter)
    : drainer_(queues),
      wakeups_(io_, queues.wakeup()->duplicate()),
      thread_(starter.start({"rs-drain"}, [this] { run(); })) {}

void Loop::stop() {
  io_.stop();
  thread_.join();
}

void Loop::run() {
  signals_.adopt_thread();
  listen();
  for (;;) {
    try {
      schedule(pause_);
      io_.run();
      return;
    } catch (const std::exception& error) {
      // Only a lack of memory gets here. Blocked producers need the loop to go on.
      print_diagnostic(error.what());
    }
  }
}

void Loop::after_pass(std::function<void(Drainer&)> then) {
  asio::post(io_, [this, then = std::move(then)] {
    pass();
    then(drainer_);
  });
}

void Loop::listen() {
  wakeups_.async_read_some(asio::buffer(&wakeup_count_, sizeof wakeup_count_),
                           [this](const boost::system::error_code& error, std::size_t) {
                             if (!error) {
                               listen();
                               pass();
                             }
                           });
}

void Loop::pass() {
  // Taken before the drain, so that the flush covers the calls made before the request.
  const auto signal_request = signals_.take_request();
  const Drainer::Outcome outcome = drainer_.pass();
  if (signal_request) {
    save_for_signal(*signal_request);
  }
  const double now = steady_seconds();
  if (outcome.fill != 0 && now >= next_signal_check_) {
    next_signal_check_ = now + (2 * longest_pause);
    retake_fatal_signals(false);
  }
  if (outcome.lively) {
    // Calls are taken to keep coming until they have paused for three times as long as before.
    const double gap = now - std::exchange(last_lively_, now);
    lively_until_ = std::max(lively_until_, now + (gap < 1 ? 3 * gap : 0) + longest_pause);
  }
  pause_ = std::clamp(pause_ * usual_fill / std::max(outcome.fill, usual_fill / 2), shortest_pause,
                      longest_pause);
  schedule(now < lively_until_ ? std::min(pause_, lively_pause) : pause_);
}

void Loop::save_for_signal(std::uint64_t request) {
  // Each writer holds a share until it is flushed, and the last share to go answers.
  const std::shared_ptr<std::atomic<bool>> all_written(new std::atomic<bool>(true),
                                                       [this, request](const auto* result) {
                                                         signals_.answer(request, *result);
                                                         delete result;
                                                       });
  const bool dying = process_is_dying();
  if (dying) {
    // Other threads run on until the process dies. Their next calls never return, so that none is
    // accepted and then lost.
    for (const Address* const address : drainer_.addresses()) {
      address->writer->refuse_calls();
      address->writer->storage_deadline.store(steady_seconds() + 2, std::memory_order_relaxed);
    }
    fence_all_threads();
  }
  for (const Address* const address : drainer_.addresses()) {
    address->post([dying, all_written](const auto& recipient) {
      recipient->save(dying, [all_written](bool written) {
        if (!written) {
          *all_written = false;
        }
      });
    });
  }
}

void Loop::schedule(double seconds) {
  timer_.expires_after(
      std::chrono::ceil<asio::steady_timer::duration>(std::chrono::duration<double>(seconds)));
  timer_.async_wait([this](const boost::system::error_code& cancelled) {
    if (!cancelled) {
      pass();
    }
  });
}

}  // namespace ringscribe::detail
