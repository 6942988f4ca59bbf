#include "executor/run.hpp"

#include <utility>

#include "base/utf8.hpp"
#include "enqueue/payload.hpp"
#include "executor/encoded_media.hpp"
#include "executor/encoding_job.hpp"
#include "executor/signal_flush.hpp"

namespace ringscribe::detail {
Run::Run(std::shared_ptr<WriterState> writer, const Services& services)
    : writer_(std::move(writer)),
      services_(services),
      reporter_(*writer_, services.handlers),
      files_(*writer_, reporter_, services),
      router_(*writer_, files_.segments(), reporter_, services.labels),
      encodings_(services.encoders) {}

void Run::consume_other(const Slot& slot, double wall_time, Origin origin) {
  if (closed_) {
    discard_slot(slot);
    return;
  }
  calls_seen_ +=
      slot.header.kind != SlotKind::grouped && slot.header.kind != SlotKind::weight ? 1 : 0;
  switch (slot.header.kind) {
    case SlotKind::grouped:
    case SlotKind::weight:
      group_.push_back(slot);
      break;
    case SlotKind::scalar:
      if (group_.front().header.kind == SlotKind::weight) {
        router_.add_weighted(slot, std::bit_cast<double>(group_.front().value), wall_time, origin);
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
    case SlotKind::payload:
      encode(slot, wall_time, origin);
      break;
  }
}

void Run::encode(const Slot& slot, double wall_time, Origin origin) {
  auto payload = take_payload(slot);
  std::vector<Series*> series = std::move(payload->more_series);
  series.insert(series.begin(), &router_.series(slot.header.series));
  for (Series* const one : series) {
    one->recorded.add(1);
  }
  if (series[0]->kind == Kind::hparams && series[0]->recorded.get() == 2) {
    reporter_.warn("TensorBoard shows only a run's first hyperparameters: give them in one call");
  }
  const auto job = std::make_shared<EncodingJob>(std::move(payload), series[0]->tag, slot.step,
                                                 wall_time, services_.files, writer_->directory);
  encodings_.submit([job] { job->encode(); },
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
    series[0]->non_finite.add(result.non_finite);
    files_.note_changed(result.changed);
    const wire::Event& event = result.event;
    if (event.content_case() == wire::Event::CONTENT_NOT_SET) {
      files_.on_written(1);
    } else if (!facts_of(series[0]->kind).makes_curve || event.summary().values().empty()) {
      write_event(router_, event, 1);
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

void Run::forget(std::uint32_t thread) {
  // In line behind the thread's last payloads.
  encodings_.after_all([this, thread] { router_.forget(thread); });
}

void Run::end_pass(const Pass& pass) {
  if (!parked_.empty() && !SignalFlush::under_way()) {
    parked_.clear();
  }
  if (router_.busy(Router::Set::scalars)) {
    router_.settle(Router::Set::scalars, pass);
  }
  // For media a pass ends when its payloads have been encoded.
  if (std::exchange(encoded_in_pass_, false) ||
      (encodings_.idle() && router_.busy(Router::Set::media))) {
    encodings_.after_all([this, pass] { router_.settle(Router::Set::media, pass); });
  }
}

double Run::tick(double now) {
  if (now >= files_.next_flush()) {
    write_out();
  }
  return files_.tick(now);
}

void Run::write_out() {
  router_.write_packs();
  files_.segments().flush();
  // A note made while writes fail might be lost with them.
  if (!sealed_ && !awaits_retry()) {
    LossNotes notes = loss_notes_;
    notes.write(router_, writer_->counters.stats(), latest_step_, unix_seconds());
    if (files_.segments().flush() || awaits_retry()) {
      loss_notes_ = notes;
    }
  }
}

void Run::start_flush() {
  write_out();
  encodings_.after_all([this] { write_out(); });
}

void Run::warn_of_closed() {
  reporter_.warn("calls on the closed writer of " + quote(writer_->directory.native()) +
                 " are not recorded");
}

void Run::release_held(const std::function<void()>& then) {
  if (!router_.busy(Router::Set::scalars) && !router_.busy(Router::Set::media)) {
    then();
    return;
  }
  // The last pass may have seen a step begin and missed the end of the one before. The next has it.
  router_.mark(Router::Set::scalars);
  router_.mark(Router::Set::media);
  services_.after_pass([this, then] {
    encodings_.after_all([this, then] {
      router_.release_marked(Router::Set::scalars);
      router_.release_marked(Router::Set::media);
      then();
    });
  });
}

void Run::write_restart(std::int64_t step) {
  wire::Event event;
  event.set_wall_time(unix_seconds());
  event.set_step(step);
  event.mutable_session()->set_status(wire::Session::STATUS_START);
  // TensorBoard's Python loader takes a run's first start for its beginning, and purges nothing.
  write_event(router_, event, 0);
  write_event(router_, event, 0);
}

void Run::reach(const Barrier& barrier, const std::function<void()>& done) {
  closed_ = closed_ || barrier.goal >= Goal::close;
  if (barrier.goal != Goal::encode && !encodings_.idle()) {
    // Slow media must not use up a deadline before the scalars are safe.
    router_.mark(Router::Set::scalars);
    services_.after_pass([this] {
      router_.release_marked(Router::Set::scalars);
      write_out();
    });
  }
  encodings_.after_all([this, barrier, done] {
    carry_out(barrier, [this, barrier, done] {
      barrier.after_handlers ? reporter_.after_handlers(done) : done();
    });
  });
}

void Run::carry_out(const Barrier& barrier, const std::function<void()>& done) {
  switch (barrier.goal) {
    case Goal::encode:
      done();
      break;
    case Goal::flush:
    case Goal::sync:
      release_held([this, barrier, done] {
        write_out();
        files_.notice_removal();
        barrier.goal == Goal::sync ? files_.sync(done) : done();
      });
      break;
    case Goal::resume:
      if (!closed_) {
        router_.restart();
        write_restart(barrier.step);
        write_out();
      }
      done();
      break;
    case Goal::close:
    case Goal::finish:
    case Goal::release:
      router_.restart();
      write_out();
      sealed_ = true;
      files_.close(
          [this, barrier, done] { barrier.goal == Goal::close ? done() : files_.finish(done); });
      break;
  }
}

}  // namespace ringscribe::detail
