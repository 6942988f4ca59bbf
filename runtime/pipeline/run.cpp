#include "pipeline/run.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "base/utf8.hpp"
#include "enqueue/late_array.hpp"
#include "enqueue/non_finite.hpp"
#include "enqueue/payload.hpp"
#include "executor/signal_flush.hpp"
#include "pipeline/barrier_stages.hpp"
#include "pipeline/encoding_job.hpp"
#include "pipeline/small_encoders.hpp"
#include "route/batches.hpp"

namespace ringscribe::detail {
namespace {

/// How many calls end with the slot.
std::uint64_t calls_in(const Slot& slot) noexcept {
  const SlotKind kind = slot.header.kind();
  if (kind == SlotKind::rows) {
    return static_cast<std::uint64_t>(slot.step);
  }
  return kind != SlotKind::grouped && kind != SlotKind::tensor ? 1 : 0;
}

/// Why a late array of the payload will never come, if that is so.
std::optional<std::string> failed_arrival(const Payload& payload) {
  for (const ArrayView& array : payload.arrays) {
    if (is_late(array) && arrival_of(array)->state() != Arrival::State::filled) {
      return arrival_of(array)->reason();
    }
  }
  return std::nullopt;
}

}  // namespace

Run::Run(std::shared_ptr<WriterState> writer, std::shared_ptr<Services> services)
    : writer_(std::move(writer)),
      services_(std::move(services)),
      reporter_(*writer_, services_->handlers),
      files_(*writer_, writer_->directory, writer_->place, reporter_, *services_),
      router_(*writer_, files_, reporter_, *services_),
      encodings_(services_->encoders),
      copies_(services_->disk_in_turn()),
      lines_(files_, reporter_, *services_),
      seat_(*writer_, reporter_, *services_) {}

void Run::start() {
  files_.start([this] { write_out(); }, [this] { router_.write_packs(); },
               writer_->flushes_promptly);
  router_.keeper().start();
  seat_.start();
}

bool Run::consume(Delivery& delivery) {
  for (std::span<const Slot> slots; !(slots = delivery.front()).empty();) {
    std::size_t taken = width_of(slots.front());
    try {
      taken = consume_some(slots, delivery.origin());
    } catch (const std::exception& error) {
      group_.clear();
      files_.on_failed(1, error);
    }
    if (taken == 0) {
      return false;
    }
    delivery.pop(taken);
  }
  return true;
}

std::size_t Run::consume_some(std::span<const Slot> slots, Origin origin) {
  const Slot& slot = slots.front();
  if (closed_) [[unlikely]] {
    discard_slot(slot);
    return width_of(slot);
  }
  if (slot.header.kind() != SlotKind::scalar || !group_.empty()) [[unlikely]] {
    if (slot.header.kind() == SlotKind::cargo) {
      return consume_cargo(slots, origin);
    }
    if (awaits_arrival(slot)) {
      return 0;
    }
    latest_step_ = slot.header.kind() != SlotKind::stray ? slot.step : latest_step_;
    calls_seen_ += calls_in(slot);
    route(slot, wall_time_of(slot), origin);
    return 1;
  }
  const std::size_t direct =
      router_.may_be_direct(slot, origin) ? router_.add_direct(slots, origin) : 0;
  const std::size_t taken = std::max<std::size_t>(direct, 1);
  calls_seen_ += taken;
  latest_step_ = slots[taken - 1].step;
  if (direct == 0) {
    router_.add_scalar(slot, wall_time_of(slot), origin);
  }
  return taken;
}

std::size_t Run::consume_cargo(std::span<const Slot> slots, Origin origin) {
  const Slot& slot = slots.front();
  const Cargo cargo = cargo_of(slot);
  if (constexpr std::size_t most_held = std::size_t{16} << 20;
      (cargo.of == Cargo::Of::text || cargo.of == Cargo::Of::histogram) &&
      held_cargo_bytes_ >= most_held) {
    encodings_.after_all(arrivals_.trigger());
    return 0;
  }
  ++calls_seen_;
  latest_step_ = slot.step;
  if (cargo.of == Cargo::Of::row) {
    router_.add_row(slot, origin);
  } else if (cargo.of == Cargo::Of::weighted) {
    router_.add_weighted({slot.header, slot.stamp, slot.step, slots[1].value},
                         std::bit_cast<double>(slots[1].stamp), wall_time_of(slot), origin);
  } else {
    encode_cargo(slot, origin);
  }

  return cargo.slots();
}

void Run::encode_cargo(const Slot& slot, Origin origin) {
  // It is less work to encode it here than to hand it over. But it must not pass a payload.
  Series* const series = &router_.series(slot.header.series());
  const bool waits = !encodings_.idle();
  const auto job =
      std::make_shared<EncodingJob>(payload_of_cargo(slot, *series, waits), series->tag, slot.step,
                                    wall_time_of(slot), services_->files, files_.directory());
  const std::size_t charge = cargo_of(slot).bytes + std::size_t{1024};
  const auto finish = [this, job, series, origin, charge] {
    held_cargo_bytes_ -= charge;
    try {
      job->encode();
    } catch (const std::exception& error) {
      files_.on_failed(1, error);
      return;
    }
    commit(*job, {&series, 1}, origin);
  };
  series->recorded.add(1);
  encoded_in_pass_ = true;
  held_cargo_bytes_ += charge;
  waits ? encodings_.after_all(finish) : finish();
}

bool Run::awaits_arrival(const Slot& slot) {
  const Payload* const payload = payload_of(slot);
  return payload != nullptr && payload->late &&
         std::ranges::any_of(payload->arrays, [this](const ArrayView& array) {
           Arrival* const arrival = arrival_of(array);
           return arrival != nullptr && arrival->state() == Arrival::State::awaited &&
                  arrival->on_arrival(arrivals_.trigger());
         });
}

bool Run::receive_late(const Slot& slot, Payload& payload) {
  Series& series = router_.series(slot.header.series());
  if (const auto reason = failed_arrival(payload)) {
    files_.on_failed(calls_in(slot), std::runtime_error("a value of " + quote(series.tag) +
                                                        " could not be fetched: " + *reason));
    return false;
  }
  const std::uint64_t empty = apply_late_mask(slot, payload);
  writer_->counters.withdrawn.add(empty);
  calls_seen_ -= empty;
  if (has_non_finite_scalar(slot, payload)) {
    note_non_finite(*writer_, series);
  }
  return empty != calls_in(slot);
}

void Run::route(const Slot& slot, double wall_time, Origin origin) {
  if (Payload* const payload = payload_of(slot);
      payload != nullptr && payload->late && !receive_late(slot, *payload)) {
    discard_slot(slot);
    return;
  }
  switch (slot.header.kind()) {
    case SlotKind::grouped:
    case SlotKind::tensor:
      group_.push_back(slot);
      break;
    case SlotKind::scalar:
      if (group_.empty()) {
        router_.add_scalar(slot, wall_time, origin);
      } else if (group_.front().header.kind() == SlotKind::tensor) {
        router_.add_as_tensor(slot, group_.front().value != 0, wall_time, origin);
      } else {
        group_.push_back(slot);
        router_.add_group(group_, wall_time, origin);
      }
      group_.clear();
      break;
    case SlotKind::block: {
      const auto payload = take_payload(slot);
      const ArrayView& block = payload->arrays[0];
      router_.add_group({static_cast<const Slot*>(block.data()), block.size() / sizeof(Slot)},
                        wall_time, origin);
      break;
    }
    case SlotKind::rows:
      latest_step_ = route_rows(router_, slot, *take_payload(slot), wall_time, origin);
      break;
    case SlotKind::pool: {
      group_.push_back(slot);
      std::vector<double> values(group_.size());
      std::ranges::transform(group_, values.begin(),
                             [](const Slot& one) { return std::bit_cast<double>(one.value); });
      group_.clear();
      router_.add_pool(slot, values, wall_time, origin);
      break;
    }
    case SlotKind::pool_block:
      route_pool(router_, slot, *take_payload(slot), wall_time, origin);
      break;
    case SlotKind::late:
      route_late(router_, slot, *take_payload(slot), wall_time, origin);
      break;
    case SlotKind::row: {
      const auto payload = take_payload(slot);
      router_.add_row(slot, payload->arrays[0], payload->arrays[1], origin);
      break;
    }
    case SlotKind::payload:
      encode(slot, wall_time, origin);
      break;
    case SlotKind::stray:
      watch_new_series();
      distributions_.add_stray(router_.series(slot.header.series()),
                               std::bit_cast<double>(slot.value),
                               static_cast<std::uint64_t>(slot.step));
      files_.on_written(1);
      break;
    case SlotKind::cargo:
      break;  // `consume_cargo` takes those.
  }
}

void Run::encode(const Slot& slot, double wall_time, Origin origin) {
  auto payload = take_payload(slot);
  std::vector<Series*> series = std::move(payload->more_series);
  series.insert(series.begin(), &router_.series(slot.header.series()));
  for (Series* const one : series) {
    one->recorded.add(1);
  }
  JobQueue& queue = payload->copies_files ? copies_ : encodings_;
  const bool writes_files = series[0]->kind == Kind::embedding;
  const auto job = std::make_shared<EncodingJob>(std::move(payload), series[0]->tag, slot.step,
                                                 wall_time, services_->files, files_.directory());
  const auto work = [job] { job->encode(); };
  const auto completion = [this, job, series, origin](const std::exception* error) {
    if (error != nullptr) {
      files_.on_failed(1, *error);
    } else {
      commit(*job, series, origin);
    }
    if (SignalFlush::under_way()) {
      parked_.push_back(job);
    }
  };
  // What writes files of its own must not hold an encoder while a disk hangs.
  writes_files ? queue.submit_to(services_->disk, work, completion)
               : queue.submit(work, completion);
  encoded_in_pass_ = true;
}

void Run::commit(EncodingJob& job, std::span<Series* const> series, Origin origin) {
  try {
    job.commit();
    Encoding& result = job.result();
    files_.note_changed(result.changed);
    const wire::Event& event = result.event;
    for (std::size_t i = 0; i < series.size(); ++i) {
      const std::uint64_t count = job.non_finite(i);
      series[i]->non_finite.add(count);
      router_.logger().add_non_finite(*series[i], origin, event.step(), event.wall_time(), count);
    }
    if (!result.warning.empty()) {
      reporter_.warn(result.warning);
    }
    if (result.line) {
      lines_.add(*result.line);
    } else if (event.content_case() == wire::Event::CONTENT_NOT_SET) {
      files_.on_written(1);
    } else if (!facts_of(series[0]->kind).makes_curve || event.summary().values().empty()) {
      files_.write_messages(1, event);
    } else {
      router_.add_event(series, result, origin);
    }
  } catch (const std::exception& error) {
    files_.on_failed(1, error);
  }
}

void Run::forget(const std::vector<std::uint32_t>& workers) {
  // In line behind their last payloads.
  encodings_.after_all([this, workers] {
    for (const std::uint32_t worker : workers) {
      if (!closed_) {  // The close ends them all, and nothing may be written after it.
        router_.forget(worker);
      }
    }
  });
}

void Run::end_pass(const Delivery::PassEnd& end) {
  router_.close_row();
  if (!end.ended.empty()) {
    forget(end.ended);
  }
  if (!SignalFlush::under_way()) {
    parked_.clear();
  }
  if (files_.closed()) {
    return;
  }
  router_.logger().end_pass();
  router_.keeper().end_pass(steady_seconds());
  // For media a pass ends when its payloads have been encoded.
  if (std::exchange(encoded_in_pass_, false) || (encodings_.idle() && router_.media().busy())) {
    encodings_.after_all([this, began = end.began] {
      router_.media().release(began - writer_->options.merge_wait.count());
    });
  }
  if (writer_->options.pack_scalars) {
    files_.hand_over_soon();
  }
  if (router_.logger().has_windows() || router_.media().busy() || !encodings_.idle()) {
    awaits_pass.store(true, std::memory_order_relaxed);
  }
}

void Run::on_request(Request request) {
  const std::string run = request == Request::warn_of_closed || request == Request::warn_of_waiting
                              ? quote(files_.directory().path().native())
                              : "";
  switch (request) {
    case Request::flush:
      start_flush();
      if (!line_.empty()) {
        line_.after_all([this] { start_flush(); });
      }
      break;
    case Request::alarm:
      reach(shared_from_this(), {Goal::alarm}, [] {});
      break;
    case Request::watch:
      watch_new_series();
      break;
    case Request::monitor:
      monitor_system();
      break;
    case Request::warn_of_closed:
      reporter_.warn("calls on the closed writer of " + run + " are not recorded");
      break;
    case Request::warn_of_waiting:
      reporter_.warn("calls have had to wait for the writer of " + run +
                     ", because they come faster than its disk or device takes them. Nothing is "
                     "lost, and blocked_seconds in its stats says how long");
      break;
  }
}

void Run::save(bool dying, std::function<void(bool)> done) {
  reach(shared_from_this(), {.goal = dying ? Goal::die : Goal::flush, .after_handlers = false},
        [this, done = std::move(done)] {
          done(line_.empty() && !awaits_retry() && !reporter_.has_unreported());
        });
}

void Run::monitor_system() {
  if (has_stopped_measuring_ || closed_) {
    return;
  }
  if (!monitor_) {
    monitor_ = std::make_unique<SystemMonitor>(*writer_, router_, files_.upload(), *services_);
  }
  monitor_->sample_every(writer_->system_interval.load(std::memory_order_relaxed));
}

void Run::watch_new_series(bool last) {
  has_stopped_measuring_ = has_stopped_measuring_ || last;
  if (last && monitor_) {
    monitor_->stop();
  }
  for (Series* const series : writer_->watch_list.take(last)) {
    if (series->kind == Kind::distribution) {
      distributions_.add(*series);
    } else if (!closed_ || last) {
      rates_.add(*series);
    }
  }
}

void Run::write_out() {
  if (!files_.closed()) {
    router_.write_packs();
    router_.logger().log_all();
  }
  files_.segments().flush();
  // A note made while writes fail might be lost with them.
  if (!files_.closed() && !awaits_retry()) {
    LossNotes notes = loss_notes_;
    notes.write(files_, writer_->counters.stats(), files_.failed_closes(), latest_step_,
                unix_seconds());
    if (files_.segments().flush() || awaits_retry()) {
      loss_notes_ = notes;
    }
  }
}

void Run::start_flush() {
  const auto flush = [this] {
    write_out();
    files_.request_push();
  };
  flush();
  for (JobQueue* const queue : {&encodings_, &copies_}) {
    if (!queue->idle()) {
      queue->after_all(flush);
    }
  }
}

void Run::restart(std::int64_t step, std::function<void()> then) {
  if (closed_) {
    then();
    return;
  }
  router_.restart();
  files_.claim_for_restart();
  const bool at_start = !writer_->life->restart() && calls_seen_ == 0;
  write_restart(files_, {.time = unix_seconds(),
                         .step = step,
                         .at_start = at_start,
                         .moment = writer_->place.part.empty() ? std::nullopt
                                                               : writer_->team->moment_of(step)});
  distributions_.restart(step);
  rates_.restart();
  writer_->resumed_from.store(step, std::memory_order_relaxed);
  writer_->resumes.fetch_add(1, std::memory_order_release);
  router_.keeper().resume(std::move(then));
}

}  // namespace ringscribe::detail
