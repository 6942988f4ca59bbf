#include "threads/timer.hpp"

#include <algorithm>
#include <boost/asio/bind_executor.hpp>
#include <chrono>
#include <cmath>
#include <utility>

#include "os/process.hpp"

namespace ringscribe::detail {
namespace {

asio::steady_timer::duration duration_of(double seconds) {
  constexpr double a_year = 3e7;
  return std::chrono::ceil<asio::steady_timer::duration>(
      std::chrono::duration<double>(std::clamp(seconds, 0.0, a_year)));
}

}  // namespace

Timer::Timer(const Strand& strand, std::function<void()> on_time)
    : link_(std::make_shared<Link>()),
      strand_(strand),
      on_time_(std::move(on_time)),
      timer_(strand.get_inner_executor().context()) {
  link_->strand = strand;
}

Timer::~Timer() {
  const std::scoped_lock lock(link_->mutex);
  link_->strand.reset();
}

void Timer::at(double time) {
  if (std::exchange(due_, time) == time) {
    return;
  }
  // A wait that has ended cannot be cancelled, so each one checks that it is still wanted.
  const auto fire = [this, link = link_, time] {
    if (link->strand && due_ == time) {
      due_ = never;
      on_time_();
    }
  };
  const double left = time - steady_seconds();
  if (left <= 0) {
    asio::post(strand_, fire);
  } else if (time != never) {
    timer_.expires_after(duration_of(left));
    timer_.async_wait([strand = strand_, fire](const boost::system::error_code& cancelled) {
      if (!cancelled) {
        asio::post(strand, fire);
      }
    });
  }
}

std::function<void()> Timer::trigger() const {
  return [this, link = link_] {
    const UninterruptedLock lock(link->mutex);  // Posting takes locks that a last flush needs.
    if (link->strand) {
      asio::post(*link->strand, [this, link] {
        if (link->strand) {
          on_time_();
        }
      });
    }
  };
}

void after(const Strand& strand, double seconds, std::function<void()> then) {
  const auto timer = std::make_shared<asio::steady_timer>(strand.get_inner_executor().context(),
                                                          duration_of(seconds));
  timer->async_wait(asio::bind_executor(
      strand, [timer, then = std::move(then)](const boost::system::error_code&) { then(); }));
}

double next_beat(double now, double period) noexcept {
  const double grain = std::min(period, 1.0) / 4;
  return period != never ? std::floor((now + period) / grain) * grain : never;
}

}  // namespace ringscribe::detail
