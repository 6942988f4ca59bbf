#include "executor/signal_flush.hpp"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <utility>

#include "os/process.hpp"
#include "os/waiting.hpp"
#include "ringscribe/runtime.hpp"

namespace ringscribe {
namespace detail {

// All of these atomics are sequentially consistent.
struct SignalFlush::Cell {
  /// The process of the executor that has it, or 0.
  std::atomic<int> owner{0};
  /// The thread that answers.
  std::atomic<int> thread{0};
  std::atomic<std::uint64_t> answered{0};
  /// The latest request whose flush left calls unwritten.
  std::atomic<std::uint64_t> failed{0};
  Cell* next = nullptr;
};

namespace {

constinit std::atomic<std::uint64_t> signal_requests{0};
constinit std::atomic<int> waiting_handlers{0};
constinit std::atomic<SignalFlush::Cell*> signal_cells{nullptr};

SignalFlush::Cell* take_cell() {
  const int process = process_id();
  for (SignalFlush::Cell* cell = signal_cells.load(); cell != nullptr; cell = cell->next) {
    if (int none = 0; cell->owner.compare_exchange_strong(none, process)) {
      return cell;
    }
  }
  auto* const cell = new SignalFlush::Cell{.owner{process}, .next = signal_cells.load()};
  while (!signal_cells.compare_exchange_weak(cell->next, cell)) {
  }
  return cell;
}

}  // namespace

SignalFlush::SignalFlush() : cell_(take_cell()), taken_(signal_requests.load()) {
  answer(taken_, true);
}

SignalFlush::~SignalFlush() { cell_->owner.store(0); }

bool SignalFlush::under_way() noexcept { return waiting_handlers.load() != 0; }

void SignalFlush::save_before_death() noexcept {
  // A thread of the runtime that has crashed may have had work that the flush would wait for.
  flush_from_signal(std::chrono::seconds(os_thread_name_starts_with("rs-") ? 1 : 5));
}

void SignalFlush::adopt_thread() noexcept { cell_->thread.store(thread_id()); }

std::optional<std::uint64_t> SignalFlush::take_request() noexcept {
  const std::uint64_t latest = signal_requests.load();
  return std::exchange(taken_, latest) != latest ? std::optional(latest) : std::nullopt;
}

void SignalFlush::answer(std::uint64_t request, bool all_written) noexcept {
  const auto raise = [request](std::atomic<std::uint64_t>& latest) {
    for (auto known = latest.load();
         known < request && !latest.compare_exchange_weak(known, request);) {
    }
  };
  if (!all_written) {
    raise(cell_->failed);
  }
  raise(cell_->answered);
}

}  // namespace detail

bool flush_from_signal(std::chrono::duration<double> timeout) noexcept {
  ++detail::waiting_handlers;
  const int interrupted_errno = errno;
  const double deadline = detail::steady_seconds() + timeout.count();
  const std::uint64_t request = ++detail::signal_requests;
  const int process = detail::process_id();
  bool written = true;
  for (const auto* cell = detail::signal_cells.load(); cell != nullptr; cell = cell->next) {
    const auto pending = [&] { return cell->owner == process && cell->answered < request; };
    while (pending() && cell->thread != detail::thread_id() &&
           detail::steady_seconds() < deadline) {
      detail::sleep_a_millisecond();
    }
    written = written && !pending() && cell->failed < request;
  }
  errno = interrupted_errno;
  --detail::waiting_handlers;
  return written;
}

}  // namespace ringscribe
