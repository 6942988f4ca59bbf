#include "report/console.hpp"

#include <algorithm>
#include <utility>

#include "os/clock.hpp"
#include "os/process.hpp"
#include "threads/pool.hpp"

namespace ringscribe::detail {

bool Console::print(std::string_view line) {
  const std::scoped_lock lock(mutex_);
  const std::uint64_t waiting = queued_.load() - printed_.load();
  if (waiting == 0) {
    progressed_.store(steady_seconds());
  }
  if (pending_.empty() && left_out_ == 0) {
    printer_.submit([self = shared_from_this()] { self->print_pending(); });
  }
  // After one line is left out, all are until the gap has been named at its place.
  const bool fits = left_out_ == 0 && waiting + line.size() <= most_bytes;
  if (fits) {
    pending_ += line;
    queued_ += line.size();
  } else {
    ++left_out_;
  }
  return fits;
}

void Console::print_pending() {
  std::unique_lock lock(mutex_);
  std::string all = std::exchange(pending_, {});
  if (const std::uint64_t count = std::exchange(left_out_, 0); count != 0) {
    const std::string notice =
        "ringscribe: " + std::to_string(count) + " lines were left out while nobody read them\n";
    all += notice;
    queued_ += notice.size();
  }
  lock.unlock();
  // A pipe takes this much in one piece, so the lines of several processes are not mixed.
  constexpr std::size_t piece_bytes = 4096;
  for (std::string_view text = all; !text.empty();) {
    const std::size_t last_break = text.substr(0, piece_bytes).rfind('\n');
    const std::size_t size = last_break != std::string_view::npos ? last_break + 1 : text.size();
    print_output(text.substr(0, size));
    text.remove_prefix(size);
    progressed_.store(steady_seconds());
    printed_ += size;
    tell_of_progress();
  }
}

void Console::tell_of_progress() {
  progress_.notify_all();
  const std::scoped_lock lock(mutex_);
  while (!waiters_.empty() && has_reached(waiters_.begin()->first)) {
    waiters_.extract(waiters_.begin()).mapped()();
  }
}

void Console::on_reaching(std::uint64_t place, std::function<void()> then) {
  const std::scoped_lock lock(mutex_);
  has_reached(place) ? then() : void(waiters_.emplace(place, std::move(then)));
}

bool Console::wait() {
  const auto over = [this] {
    return has_reached(end()) || steady_seconds() >= progressed() + (patient_.load() ? 10 : 1);
  };
  wait_until(never,
             [&](double seconds) { return progress_.wait_for(std::min(seconds, 0.05), over); });
  return has_reached(end());
}

}  // namespace ringscribe::detail
