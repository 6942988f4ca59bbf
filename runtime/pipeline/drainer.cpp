#include "pipeline/drainer.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "executor/time_publisher.hpp"

namespace ringscribe::detail {
namespace {

/// Between two passes that are on time, this many are at least 20,000 calls a second.
constexpr std::size_t busy_slots = 1000;
/// The seconds between passes while somebody waits for a late array.
constexpr double look_for_arrivals = 0.002;

}  // namespace

void Drainer::add_run(std::shared_ptr<Run> run) {
  const std::scoped_lock lock(mutex_);
  new_runs_.push_back(std::move(run));
}

void Drainer::adopt_runs() {
  const std::scoped_lock lock(mutex_);
  for (; !new_runs_.empty(); new_runs_.pop_back()) {
    const std::size_t id = new_runs_.back()->writer().id();
    runs_.resize(std::max(runs_.size(), id + 1));
    runs_[id] = std::move(new_runs_.back());
    next_due_ = 0;
  }
}

std::shared_ptr<Run> Drainer::find_run(std::uint64_t writer_key) {
  const auto id = static_cast<std::uint16_t>(writer_key);
  const bool found = id < runs_.size() && runs_[id] && runs_[id]->writer().key == writer_key;
  return found ? runs_[id] : nullptr;
}

std::vector<std::shared_ptr<Run>> Drainer::runs() const {
  std::vector<std::shared_ptr<Run>> all = runs_;
  std::erase(all, nullptr);
  return all;
}

void Drainer::remove_run(const Run& run) { runs_[run.writer().id()].reset(); }

Run& Drainer::run_of(const Slot& slot) {
  // A writer's id is free again only after its last slot was drained, so the run is here or new.
  const std::size_t id = slot.header.writer();
  if (id >= runs_.size() || !runs_[id]) [[unlikely]] {
    adopt_runs();
  }
  return *runs_[id];
}

Drainer::Outcome Drainer::pass() {
  Outcome outcome{.stalled = !release_held()};
  if (!outcome.stalled) {
    drain_all(outcome);
  }
  tick_runs();
  const bool waits = outcome.stalled || std::ranges::any_of(runs_, [](const auto& run) {
                       return run && run->held().awaited();
                     });
  outcome.next_due = waits ? std::min(next_due_, steady_seconds() + look_for_arrivals) : next_due_;
  return outcome;
}

bool Drainer::release_held() {
  bool room = true;
  for (const auto& run : runs_) {
    if (run && !run->held().empty()) {
      run->release_held();
      room = room && !run->held().crowded();
    }
  }
  return room;
}

void Drainer::drain_all(Outcome& outcome) {
  const double began = steady_seconds();
  // Requests are taken before the drain, so that a flush covers the calls made before its request.
  const std::vector<Run*> to_flush = take_requests(outcome);
  // So are the workers that have ended, and before the new rings, which may hold their last slots.
  const std::vector<std::uint32_t> free_places = queues_.workers().take_ended();
  for (auto& ring : queues_.take_new_rings()) {
    const Origin origin{.worker = ring->serial};
    sources_.push_back({std::move(ring), numbers_.take(), origin});
  }
  std::size_t fullest = 0;
  std::vector<std::uint32_t> ended;
  for (Source& source : sources_) {
    const bool retired = source.ring->retired();
    fullest = std::max(fullest, drain(source));
    if (retired) {
      ended.push_back(source.origin.worker);
      numbers_.give_back(source.number_key);
      source.ring.reset();
    }
  }
  std::erase_if(sources_, [](const Source& source) { return !source.ring; });
  for (const std::uint32_t place : free_places) {
    if (place < workers_.size() && workers_[place].origin.worker != 0) {
      ended.push_back(std::exchange(workers_[place], {}).origin.worker);
    }
  }
  if (!free_places.empty()) {
    queues_.workers().free(free_places);
  }
  outcome.lively = end_pass(began, ended);
  for (Run* const run : to_flush) {
    run->start_flush();
  }
  outcome.fill = static_cast<double>(fullest) / static_cast<double>(queues_.ring_slots());
}

std::vector<Run*> Drainer::take_requests(Outcome& outcome) {
  const bool requested = queues_.take_request_signal();
  adopt_runs();
  std::vector<Run*> to_flush;
  if (!requested) {
    return to_flush;
  }
  for (const auto& run : runs()) {
    if (run->writer().take_request(Request::flush)) {
      to_flush.push_back(run.get());
    }
    if (run->writer().take_request(Request::alarm)) {
      outcome.alarmed.push_back(run);
    }
    if (run->writer().take_request(Request::watch)) {
      run->watch_new_series();
      next_due_ = 0;
    }
    if (run->writer().take_request(Request::warn_of_closed)) {
      run->warn_of_closed();
    }
  }
  return to_flush;
}

std::size_t Drainer::drain(Source& source) {
  // Only what is there now: a busy producer must not starve the others. Groups are pushed whole,
  // so this never ends inside one.
  const std::size_t available = source.ring->queue.read_available();
  if (available == 0) {
    return 0;
  }
  relabel(source);  // It may throw, so no slot has been taken yet.
  for (std::size_t left = available; left != 0;) {
    const std::size_t count = source.ring->queue.pop(batch_.data(), std::min(left, batch_.size()));
    left -= count;
    // From halfway, so that a blocked producer refills the ring while the rest is being encoded.
    if (left <= available / 2) {
      source.ring->wake_producer();
    }
    consume(source, {batch_.data(), count});
  }
  return available;
}

void Drainer::consume(Source& source, std::span<const Slot> slots) {
  if (slots.size() >= busy_slots && slots.front().header.stamp_kind() == StampKind::coarse) {
    publish_time_for_a_while();
  }
  clock_.update(sample_clocks());
  const Origin thread = source.origin;
  double& last = source.last_wall_time;
  while (!slots.empty()) {
    const Slot& slot = slots.front();
    Run& run = run_of(slot);
    std::size_t taken = 0;
    try {
      const Origin origin =
          slot.header.worker() == 0 ? thread : worker_at(slot.header.worker(), thread.worker);
      taken = run.consume_direct(slots, clock_, last, origin);
      if (taken == 0) {
        run.consume(slot, clock_.wall_time(slot, last), origin);
      }
    } catch (const std::exception& error) {
      run.fail(error);
    }
    slots = slots.subspan(std::max<std::size_t>(taken, 1));
  }
}

void Drainer::relabel(Source& source) {
  // Every thread sets its name, if only to none, before its first slot.
  if (const auto name = source.ring->take_name()) {
    const auto number = static_cast<std::int64_t>(numbers_.index(source.number_key));
    source.origin.label =
        labels_.add({name->empty() ? "thread-" + std::to_string(number) : *name, number});
  }
}

Origin Drainer::worker_at(std::uint32_t place, std::uint32_t thread) {
  if (place >= workers_.size() || workers_[place].origin.worker == 0) [[unlikely]] {
    WorkerTable::Entry entry = queues_.workers().at(place);
    workers_.resize(std::max<std::size_t>(workers_.size(), place + 1));
    workers_[place] = {{entry.serial, labels_.add({std::move(entry.name), entry.number})}, thread};
  }
  Task& task = workers_[place];
  task.origin.hops = task.origin.hops || task.first_thread != thread;
  return task.origin;
}

bool Drainer::end_pass(double began, std::span<const std::uint32_t> ended) {
  const double now = steady_seconds();
  bool lively = false;
  for (const auto& run : runs_) {
    if (run) {
      run->forget(ended);
      run->end_pass(began);
      lively = run->hand_over(now) || lively;
    }
  }
  return lively;
}

void Drainer::tick_runs() {
  const double now = steady_seconds();
  if (now < next_due_) {
    return;
  }
  next_due_ = never;
  for (const auto& run : runs_) {
    if (run) {
      next_due_ = std::min(next_due_, run->tick(now));
    }
  }
}

}  // namespace ringscribe::detail
