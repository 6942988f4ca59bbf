#include "executor/run.hpp"

#include <utility>

#include "encode/utf8.hpp"
#include "enqueue/payload.hpp"
#include "executor/encoding_job.hpp"

namespace ringscribe::detail {

Run::Run(std::shared_ptr<WriterState> writer, const Services& services)
    : writer_(std::move(writer)),
      reporter_(*writer_),
      files_(*writer_, reporter_, services),
      encodings_(services.encoders) {}

void Run::add_tracks(std::uint32_t last_series) {
  while (tracks_.size() <= last_series) {
    Series& series = writer_->series.at(tracks_.size());
    tracks_.push_back({&series, ScalarEntry(series.tag, writer_->options.exact_scalars)});
  }
}

void Run::consume_other(const Slot& slot, double wall_time) {
  if (closed_) {
    discard_slot(slot);
    return;
  }
  switch (slot.header.kind) {
    case SlotKind::grouped:
      group_.push_back(slot);
      break;
    case SlotKind::scalar:
      group_.push_back(slot);
      write_group(group_, wall_time);
      group_.clear();
      break;
    case SlotKind::block: {
      const auto payload = take_payload(slot);
      const ArrayView& block = payload->arrays[0];
      write_group({static_cast<const Slot*>(block.data()), block.size() / sizeof(Slot)}, wall_time);
      break;
    }
    case SlotKind::payload:
      encode(slot, wall_time);
      break;
  }
}

void Run::write_group(std::span<const Slot> slots, double wall_time) {
  EventHead head{wall_time, slots.front().step, 0};
  for (const Slot& slot : slots) {
    head.entries_size += count_scalar(slot).size();
  }
  char* out = head.write(files_.segments().append(head.event_size()));
  for (const Slot& slot : slots) {
    out = tracks_[slot.header.series].entry.write(out, std::bit_cast<double>(slot.value));
  }
}

void Run::encode(const Slot& slot, double wall_time) {
  auto payload = take_payload(slot);
  Series& series = *track(slot.header.series).series;
  series.recorded.add(1);
  for (Series* const other : payload->more_series) {
    other->recorded.add(1);
  }
  const auto job =
      std::make_shared<EncodingJob>(std::move(payload), series.tag, slot.step, wall_time,
                                    files_.file_system(), writer_->directory);
  encodings_.submit([job] { job->encode(); },
                    [this, job, &series](const std::exception* error) {
                      if (error != nullptr) {
                        files_.on_failed(1, *error);
                      } else {
                        commit(*job, series);
                      }
                    });
}

void Run::commit(EncodingJob& job, Series& series) {
  try {
    job.commit();
    series.non_finite.add(job.result().non_finite);
    files_.note_changed(job.result().changed);
    files_.write(job.result().event, 1);
  } catch (const std::exception& error) {
    files_.on_failed(1, error);
  }
}

void Run::fail(const std::exception& error) {
  group_.clear();
  files_.on_failed(1, error);
}

void Run::start_flush() {
  files_.segments().flush();
  encodings_.after_all([this] { files_.segments().flush(); });
}

void Run::warn_of_closed() {
  reporter_.warn("calls on the closed writer of " + quote(writer_->directory.native()) +
                 " are not recorded");
}

void Run::reach(Barrier barrier, const std::function<void()>& done) {
  if (barrier == Barrier::encode) {
    encodings_.after_all(done);
    return;
  }
  closed_ = closed_ || barrier >= Barrier::close;
  encodings_.after_all([this, barrier, done] {
    files_.segments().flush();
    if (barrier == Barrier::flush) {
      done();
    } else if (barrier == Barrier::sync) {
      files_.sync(done);
    } else {
      writer_->ledger.settle();
      files_.finish(done);
    }
  });
}

}  // namespace ringscribe::detail
