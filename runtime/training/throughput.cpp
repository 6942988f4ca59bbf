#include "ringscribe/training/throughput.hpp"

#include <stdexcept>
#include <utility>

#include "enqueue/admit.hpp"
#include "os/clock.hpp"

namespace ringscribe {
namespace {

bool adds_up(const detail::SeriesHead* series) {
  if (series == nullptr) {
    return false;
  }
  const detail::TagOptions* const options =
      static_cast<const detail::Series*>(series)->options.get();
  return options == nullptr || (options->reduce == Reduce::sum && !options->per_thread &&
                                !options->windowed() && !options->spread);
}

detail::RateCount& count_of(detail::Series& series, double interval) {
  detail::RateCount* known = series.rate_count.load();
  if (known == nullptr) {
    series.rate_interval.store(interval, std::memory_order_relaxed);
    auto made = std::make_unique<detail::RateCount>();
    if (series.rate_count.compare_exchange_strong(known, made.get())) {
      known = made.release();
    }
  }
  return *known;
}

double checked(std::chrono::duration<double> interval) {
  if (!(interval.count() >= 0)) {
    throw std::invalid_argument("ringscribe: a rate meter's interval cannot be negative");
  }
  return interval.count();
}

}  // namespace

RateMeter::RateMeter(const ScalarSeries& series, std::chrono::duration<double> interval)
    : series_(series),
      interval_(checked(interval)),
      own_(adds_up(series.target_.series) ? nullptr : std::make_unique<detail::RateCount>()),
      count_(own_ ? own_.get()
                  : &count_of(static_cast<detail::Series&>(*series.target_.series), interval_)) {
  if (count_->meters++ == 0) {
    count_->items.store(0, std::memory_order_relaxed);
    count_->since.store(detail::steady_seconds(), std::memory_order_relaxed);
  }
}

RateMeter::~RateMeter() { --count_->meters; }

bool RateMeter::add(std::uint64_t items, const Step& step) {
  detail::RateCount* count = count_;
  // A forked child counts its own items, and not those that its parent had yet to record.
  if (const detail::ScalarTarget& target = series_.target_;
      !own_ && target.run->closed.load(std::memory_order_relaxed)) [[unlikely]] {
    detail::WriterState* const successor = detail::open_state(target.writer.get());
    if (successor == nullptr) {
      return false;
    }
    count = &count_of(successor->series.resolve(target.series->tag, Kind::scalar), interval_);
  }
  count->items.fetch_add(items, std::memory_order_relaxed);
  const double now = detail::steady_seconds();
  const auto elapsed = [&] { return now - count->since.load(std::memory_order_relaxed); };
  if (elapsed() <= interval_) {
    return false;
  }
  const std::unique_lock lock(count->recording, std::try_to_lock);
  const double seconds = elapsed();  // Again, since another thread may just have recorded.
  const auto take_rate = [&] {
    count->since.store(now, std::memory_order_relaxed);
    return static_cast<double>(count->items.exchange(0, std::memory_order_relaxed)) / seconds;
  };
  return lock && seconds > interval_ && series_.record(take_rate, step);
}

}  // namespace ringscribe
