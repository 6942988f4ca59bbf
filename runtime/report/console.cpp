#include "report/console.hpp"

#include <algorithm>
#include <utility>

#include "os/clock.hpp"
#include "os/process.hpp"

namespace ringscribe::detail {

Console::Console(std::shared_ptr<const Wakeup> wakeup, ThreadStarter& starter)
    : wakeup_(std::move(wakeup)), thread_(starter.start("rs-console", [this] { run(); })) {}

Console::~Console() {
  {
    const std::scoped_lock lock(mutex_);
    ending_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

bool Console::print(std::string_view line) {
  const std::scoped_lock lock(mutex_);
  const std::uint64_t waiting = queued_.load() - printed_.load();
  if (waiting == 0) {
    progressed_.store(steady_seconds());
  }
  // After one line is left out, all are until the gap has been named at its place.
  const bool fits = left_out_ == 0 && waiting + line.size() <= most_bytes;
  if (fits) {
    pending_ += line;
    queued_ += line.size();
  } else {
    ++left_out_;
  }
  changed_.notify_one();
  return fits;
}

void Console::run() {
  for (;;) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return ending_ || !pending_.empty() || left_out_ != 0; });
    std::string text = std::exchange(pending_, {});
    if (const std::uint64_t count = std::exchange(left_out_, 0); count != 0) {
      const std::string notice =
          "ringscribe: " + std::to_string(count) + " lines were left out while nobody read them\n";
      text += notice;
      queued_ += notice.size();
    }
    if (text.empty()) {
      return;
    }
    lock.unlock();
    print_in_pieces(text);
  }
}

void Console::print_in_pieces(std::string_view text) {
  // A pipe takes this much in one piece, so the lines of several processes are not mixed.
  constexpr std::size_t piece_bytes = 4096;
  while (!text.empty()) {
    const std::size_t last_break = text.substr(0, piece_bytes).rfind('\n');
    const std::size_t size = last_break != std::string_view::npos ? last_break + 1 : text.size();
    print_output(text.substr(0, size));
    text.remove_prefix(size);
    progressed_.store(steady_seconds());
    printed_ += size;
    progress_.notify_all();
    if (awaited_.load()) {
      wakeup_->signal();
    }
  }
}

bool Console::stalled(double seconds) const noexcept {
  return steady_seconds() >= progressed_.load() + seconds;
}

void Console::after(std::uint64_t place, std::function<void()> then) {
  if (place <= printed_.load()) {
    then();
    return;
  }
  waiters_.push_back({place, std::move(then)});
  awaited_.store(true);
  poll();
}

void Console::poll() {
  if (waiters_.empty()) {
    return;
  }
  for (Waiter& waiter : std::exchange(waiters_, {})) {
    if (waiter.place <= printed_.load() || stalled(1)) {
      waiter.then();
    } else {
      waiters_.push_back(std::move(waiter));
    }
  }
  awaited_.store(!waiters_.empty());
}

bool Console::wait() {
  const auto over = [this] {
    return printed_.load() == queued_.load() || stalled(patient_.load() ? 10 : 1);
  };
  wait_until(never,
             [&](double seconds) { return progress_.wait_for(std::min(seconds, 0.05), over); });
  return printed_.load() == queued_.load();
}

}  // namespace ringscribe::detail
