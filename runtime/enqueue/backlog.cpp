#include "enqueue/backlog.hpp"

namespace ringscribe::detail {
namespace {

/// Two million scalars.
constexpr std::size_t backlog_budget = std::size_t{64} << 20;
/// What a strand gets through in about a millisecond.
constexpr std::size_t usual_backlog = std::size_t{2} << 20;
constexpr double seconds_to_a_stall = 0.01;

}  // namespace

void Backlog::add(std::size_t bytes, std::atomic<std::size_t>& all) {
  const double now = steady_seconds();
  const std::scoped_lock lock(mutex_);
  progressed_ = bytes_ == 0 ? now : progressed_;
  bytes_ += bytes;
  review(all.fetch_add(bytes, std::memory_order_relaxed) + bytes, now);
}

void Backlog::remove(std::size_t bytes, std::atomic<std::size_t>& all) {
  const double now = steady_seconds();
  const std::scoped_lock lock(mutex_);
  progressed_ = now;
  bytes_ -= bytes;
  stalled_bytes_ = std::min(stalled_bytes_, bytes_);
  review(all.fetch_sub(bytes, std::memory_order_relaxed) - bytes, now);
}

void Backlog::review(std::size_t all, double now) {
  if (now > progressed_ + seconds_to_a_stall) {
    stalled_bytes_ = bytes_;
  }
  // A writer that keeps up goes on even if the others have spent all.
  const std::size_t share = std::max(fair_share(backlog_budget, all - bytes_), usual_backlog / 16);
  const std::size_t limit = std::min(share, stalled_bytes_ + usual_backlog);
  if (!full() && bytes_ > limit) {
    writer_.detours.fetch_or(WriterHead::is_crowded, std::memory_order_relaxed);
  } else if (full() && bytes_ <= limit - (std::min(limit, usual_backlog) / 2)) {
    writer_.detours.fetch_and(WriterHead::is_closed, std::memory_order_relaxed);
    room_.notify_all();
  }
}

void Backlog::wait_for_room() {
  const auto over = [this] { return !full() || writer_.closed.load(std::memory_order_relaxed); };
  constexpr double look_for_close = 0.05;
  wait_until(never, [&](double seconds) {
    return room_.wait_for(std::min(seconds, look_for_close), over);
  });
}

}  // namespace ringscribe::detail
