#include "executor/drainer.hpp"

#include <algorithm>
#include <cstring>
#include <new>
#include <string>

#include "enqueue/payload.hpp"
#include "executor/time_publisher.hpp"
#include "os/waiting.hpp"
#include "storage/run_directory.hpp"

namespace ringscribe::detail {
namespace {

/// Between two passes that are on time, this many are at least 20,000 calls a second.
constexpr std::size_t busy_slots = 1000;

/// Without these slots, the rest of their cargo would be taken for calls. So it must not fail.
void keep_unfinished(std::vector<Slot>& kept, std::span<const Slot> slots) noexcept {
  for (;; sleep_a_millisecond()) {
    try {
      kept.assign(slots.begin(), slots.end());
      return;
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it tries again
    }
  }
}

std::string folder_of(const Address& address) { return address.writer->directory->path() / ""; }

}  // namespace

void Drainer::add(Address address) {
  auto outlet = std::make_unique<Outlet>(Outlet{std::move(address)});
  const std::scoped_lock lock(mutex_);
  new_outlets_.push_back(std::move(outlet));
}

void Drainer::adopt_writers() {
  const std::scoped_lock lock(mutex_);
  for (; !new_outlets_.empty(); new_outlets_.pop_back()) {
    const std::size_t id = new_outlets_.back()->address.writer->id();
    outlets_.resize(std::max(outlets_.size(), id + 1));
    outlets_[id] = std::move(new_outlets_.back());
  }
}

const Address* Drainer::find(std::uint64_t writer_key) const {
  const auto id = static_cast<std::uint16_t>(writer_key);
  const Address* const found =
      id < outlets_.size() && outlets_[id] ? &outlets_[id]->address : nullptr;
  return found != nullptr && found->writer->key == writer_key ? found : nullptr;
}

std::vector<const Address*> Drainer::addresses() const {
  std::vector<const Address*> all;
  for (const auto& outlet : outlets_) {
    if (outlet) {
      all.push_back(&outlet->address);
    }
  }
  return all;
}

Drainer::Outlet& Drainer::outlet_of(const Slot& slot) {
  // A writer's id is free again only after its last slot was drained, so it is here or new.
  const std::size_t id = slot.header.writer();
  if (id >= outlets_.size() || !outlets_[id]) [[unlikely]] {
    adopt_writers();
  }
  return *outlets_[id];
}

Drainer::Outcome Drainer::pass() {
  const double began = steady_seconds();
  // Requests are taken before the drain, so that a flush covers the calls made before its request.
  const Requests requests = take_requests();
  std::vector<std::uint32_t> ended;
  const double fill = drain_all(ended);
  const bool lively = end_pass(began, ended);
  for (const auto& [address, request] : requests) {
    address->post([what = request](const auto& recipient) { recipient->on_request(what); });
  }
  return {fill, lively};
}

Drainer::Requests Drainer::take_requests() {
  const bool requested = queues_.take_request_signal();
  adopt_writers();
  Requests requests;
  const std::vector<const Address*> all = requested ? addresses() : std::vector<const Address*>();
  std::vector<std::string> alarmed;
  for (const Address* const address : all) {
    for (const Request request : address->writer->take_requests()) {
      if (request == Request::alarm) {
        alarmed.push_back(folder_of(*address));
      } else {
        requests.emplace_back(address, request);
      }
    }
  }
  // A run's sub-runs are flushed with it, since `add_scalars` keeps its values in them.
  for (const Address* const address : all) {
    if (std::ranges::any_of(
            alarmed, [&](const auto& one) { return folder_of(*address).starts_with(one); })) {
      requests.emplace_back(address, Request::alarm);
    }
  }
  return requests;
}

double Drainer::drain_all(std::vector<std::uint32_t>& ended) {
  // Before the drain, and before the new rings, which may hold those workers' last slots.
  const std::vector<std::uint32_t> free_places = queues_.workers().take_ended();
  for (auto& ring : queues_.take_new_rings()) {
    const Origin origin{.worker = ring->serial};
    sources_.push_back({std::move(ring), numbers_.take(), origin});
  }
  std::size_t fullest = 0;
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
  return static_cast<double>(fullest) / static_cast<double>(queues_.ring_slots());
}

std::size_t Drainer::drain(Source& source) {
  // Only what is there now: a busy producer must not starve the others. Groups are pushed whole,
  // so this never ends inside one. It may end inside a cargo.
  const std::size_t available = source.ring->queue.read_available();
  if (available == 0) {
    return 0;
  }
  relabel(source);  // It may throw, so no slot has been taken yet.
  // A call whose cargo has not been popped whole stays at the front of the batch.
  std::vector<Slot>& unfinished = source.ring->unfinished();
  std::size_t kept = unfinished.size();
  std::ranges::copy(unfinished, batch_.begin());
  for (std::size_t left = available; left != 0;) {
    const std::size_t count =
        source.ring->queue.pop(&batch_[kept], std::min(left, batch_.size() - kept));
    left -= count;
    // From halfway, so that a blocked producer refills the ring while the rest is being sorted.
    if (left <= available / 2) {
      source.ring->wake_producer();
    }
    const std::span<const Slot> rest = sort_out(source, {batch_.data(), kept + count});
    kept = rest.size();
    std::memmove(batch_.data(), rest.data(), rest.size_bytes());
  }
  keep_unfinished(unfinished, {batch_.data(), kept});
  return available;
}

std::span<const Slot> Drainer::sort_out(Source& source, std::span<const Slot> slots) {
  if (slots.size() >= busy_slots && slots.front().header.stamp_kind() == StampKind::coarse) {
    publish_time_for_a_while();
  }
  clock_.update(sample_clocks());
  while (!slots.empty() && width_of(slots.front()) <= slots.size()) {
    const Slot& slot = slots.front();
    Outlet& outlet = outlet_of(slot);
    std::size_t taken = width_of(slot);
    if (outlet.delivery && outlet.delivery->room() < taken) {
      send(outlet);
    }
    try {
      const std::uint32_t place = slot.header.worker();
      const Origin origin = place == 0 ? source.origin : worker_at(place, source.origin.worker);
      if (std::exchange(outlet.last_sender, origin.worker) != origin.worker) {
        outlet.senders.insert(origin.worker);
      }
      outlet.had_calls = true;
      taken = delivery_for(outlet).add(slots, origin, clock_, source.last_wall_time);
    } catch (const std::bad_alloc&) {
      discard_slot(slot);  // The close counts it as failed.
    }
    slots = slots.subspan(taken);
    if (outlet.delivery && outlet.delivery->room() == 0) {
      send(outlet);
    }
  }
  return slots;
}

Delivery& Drainer::delivery_for(Outlet& outlet) {
  if (!outlet.delivery) {
    outlet.delivery = std::make_unique<Delivery>(*outlet.address.writer, buffers_);
  }
  return *outlet.delivery;
}

void Drainer::send(Outlet& outlet) {
  outlet.delivery->seal();
  outlet.address.post([delivery = std::move(outlet.delivery)](const auto& recipient) mutable {
    recipient->take(std::move(delivery));
  });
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
  bool lively = false;
  for (const auto& outlet : outlets_) {
    if (!outlet) {
      continue;
    }
    WriterState& writer = *outlet->address.writer;
    std::vector<std::uint32_t> its_own;
    for (const std::uint32_t sender : ended) {
      if (outlet->senders.erase(sender) != 0) {
        its_own.push_back(sender);
      }
    }
    const bool had_calls = std::exchange(outlet->had_calls, false);
    lively = lively || (had_calls && writer.flushes_promptly);
    std::atomic<bool>& awaited = outlet->address.recipient->awaits_pass;
    if (had_calls || !its_own.empty() || awaited.load(std::memory_order_relaxed)) {
      awaited.store(false, std::memory_order_relaxed);
      delivery_for(*outlet).pass_end = {began, std::move(its_own)};
      send(*outlet);
    } else if (writer.backlog.full()) {
      writer.backlog.add(0, buffers_.waiting_bytes);  // Its strand may have stalled by now.
    }
  }
  return lively;
}

}  // namespace ringscribe::detail
