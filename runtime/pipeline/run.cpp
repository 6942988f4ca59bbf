#include "pipeline/run.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "base/utf8.hpp"
#include "enqueue/non_finite.hpp"
#include "enqueue/payload.hpp"
#include "executor/signal_flush.hpp"
#include "pipeline/encoding_job.hpp"
#include "route/batches.hpp"

namespace ringscribe::detail {
namespace {

/// How many calls end with the slot.
std::uint64_t calls_in(const Slot& slot) noexcept {
  const SlotKind kind = slot.header.kind();
  if (kind == SlotKind::rows) {
    return static_cast<std::uint64_t>(slot.step);
  }
  return kind != SlotKind::grouped && kind != SlotKind::weight && kind != SlotKind::tensor ? 1 : 0;
}

}  // namespace

Run::Run(std::shared_ptr<WriterState> writer, const Services& services)
    : writer_(std::move(writer)),
      services_(services),
      reporter_(*writer_, services.handlers),
      files_(*writer_, writer_->directory, writer_->place, reporter_, services),
      router_(*writer_, files_, reporter_, services),
      encodings_(services.encoders),
      copies_(one_at_a_time(services.copiers)),
      lines_(files_, reporter_, services),
      seat_(*writer_, reporter_, services) {}

void Run::consume_other(const Slot& slot, double wall_time, Origin origin) {
  if (closed_) {
    discard_slot(slot);
    return;
  }
  calls_seen_ += calls_in(slot);
  if (!held_.empty() || awaits_arrival(slot)) {
    held_.hold({slot, wall_time, origin});
  } else {
    route(slot, wall_time, origin);
  }
}

void Run::release_held() {
  held_.release([this](const HeldCalls::Drained& call) {
    try {
      route(call.slot, call.wall_time, call.origin);
    } catch (const std::exception& error) {
      fail(error);
    }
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
    case SlotKind::weight:
    case SlotKind::tensor:
      group_.push_back(slot);
      break;
    case SlotKind::scalar:
      if (group_.empty()) {
        router_.add_scalar(slot, wall_time, origin);
      } else if (group_.front().header.kind() == SlotKind::weight) {
        router_.add_weighted(slot, std::bit_cast<double>(group_.front().value), wall_time, origin);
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
    case SlotKind::payload:
      encode(slot, wall_time, origin);
      break;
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
  const auto job = std::make_shared<EncodingJob>(std::move(payload), series[0]->tag, slot.step,
                                                 wall_time, services_.files, files_.directory());
  queue.submit([job] { job->encode(); },
               [this, job, series, origin](const std::exception* error) {
                 if (error != nullptr) {
                   files_.on_failed(1, *error);
                 } else {
                   commit(*job, series, origin);
                 }
                 if (SignalFlush::under_way()) {
                   parked_.push_back(job);
                 }
               });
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

void Run::fail(const std::exception& error) {
  group_.clear();
  files_.on_failed(1, error);
}

void Run::forget(std::span<const std::uint32_t> workers) {
  if (!workers.empty()) {
    // In line behind their last payloads.
    held_.after_all([this, ended = std::vector(workers.begin(), workers.end())] {
      encodings_.after_all([this, ended] {
        for (const std::uint32_t worker : ended) {
          if (!closed_) {  // The close ends them all, and nothing may be written after it.
            router_.forget(worker);
          }
        }
      });
    });
  }
}

void Run::end_pass(double began) {
  if (!parked_.empty() && !SignalFlush::under_way()) {
    parked_.clear();
  }
  // A pass has ended only when all of its calls have reached the router.
  distributions_.end_pass();
  held_.empty() ? settle(began) : held_.after_all([this, began] { settle(began); });
}

void Run::settle(double began) {
  if (files_.closed()) {
    return;
  }
  router_.logger().end_pass();
  router_.keeper().end_pass(steady_seconds());
  // For media a pass ends when its payloads have been encoded.
  if (std::exchange(encoded_in_pass_, false) || (encodings_.idle() && router_.media().busy())) {
    encodings_.after_all(
        [this, began] { router_.media().release(began - writer_->options.merge_wait.count()); });
  }
}

bool Run::hand_over(double now) {
  hand_over_buffered(now);
  return writer_->flushes_promptly && std::exchange(calls_before_pass_, calls_seen_) != calls_seen_;
}

void Run::hand_over_buffered(double now) {
  // Passes can be a millisecond apart. A failing disk is left to the slower periodic flush.
  if (writer_->flushes_promptly && now >= next_hand_over_ && !awaits_retry()) {
    router_.write_packs();
    if (files_.segments().has_buffered()) {
      next_hand_over_ = now + 0.003;
      files_.segments().flush();
    }
  }
}

double Run::tick(double now) {
  const double watched = std::min(distributions_.tick(now), rates_.tick(now));
  const double folded = std::min(router_.keeper().tick(now), seat_.tick(now));
  if (now >= files_.next_flush()) {
    write_out();
  } else {
    hand_over_buffered(now);
  }
  return std::min({watched, folded, files_.tick(now)});
}

void Run::watch_new_series(bool last) {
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
  if (!held_.empty()) {
    held_.after_all([this] { flush_unheld(); });
  }
  flush_unheld();
}

void Run::flush_unheld() {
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

void Run::warn_of_closed() {
  reporter_.warn("calls on the closed writer of " + quote(files_.directory().path().native()) +
                 " are not recorded");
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
