// A program that uses Asio and Lockfree itself, with a setting that changes the layout of Asio.

#define BOOST_ASIO_DISABLE_EPOLL
#include <utility>
// Boost 1.74 needs <utility> first.
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/lockfree/spsc_queue.hpp>
#include <ringscribe/ringscribe.hpp>

int main() {  // NOLINT(bugprone-exception-escape): that fails the test too
  constexpr int steps = 100'000;
  boost::asio::io_context io;
  boost::asio::steady_timer timer(io, std::chrono::milliseconds(1));
  const ringscribe::Writer writer("runs/own_asio");
  const ringscribe::ScalarSeries series = writer.scalar_series("x");
  boost::lockfree::spsc_queue<int> queue(1);
  timer.async_wait([&](auto) {
    for (int step = 0; step < steps; ++step) {
      queue.push(step);
      queue.consume_one([&](int value) { series.record(value, step); });
    }
  });
  io.run();
  return writer.close().ok() && writer.stats().written == steps ? 0 : 1;
}
