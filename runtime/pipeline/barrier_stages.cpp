// What `flush`, `sync`, `resume_from` and `close` do, as lists of stages. A stage that must wait
// returns at once and calls `next` later, so the writer's strand goes on with its other work.

#include "pipeline/barrier_stages.hpp"

#include <array>
#include <span>
#include <utility>

namespace ringscribe::detail {
namespace {

using Next = const std::function<void()>&;
using BarrierStage = void (*)(Run& run, const Barrier& barrier, Next next);

void refuse_calls(Run& run, const Barrier& /*barrier*/, Next next) {
  run.refuse_calls();
  next();
}

/// A flush from a signal handler cannot wait, because it may have interrupted the fetching.
void await_arrivals(Run& run, const Barrier& barrier, Next next) {
  run.line().advance();  // The end of the process may have given them up.
  if (run.line().empty() || (barrier.goal == Goal::flush && !barrier.after_handlers)) {
    next();
    return;
  }
  run.write_out();  // What came before them is saved even if they never come.
  run.files().request_push();
  run.line().after_all(next);
}

/// Calls `then` when all the calls of another pass have reached the router or an encoder.
void after_next_pass(Run& run, const Barrier& barrier, Next then) {
  run.services().after_pass([&run, barrier, then] { await_arrivals(run, barrier, then); });
}

void await_racing_calls_until(double deadline, Run& run, const Barrier& barrier, Next next) {
  if (!run.expects_calls() || steady_seconds() >= deadline) {
    next();
    return;
  }
  const auto look = [deadline, &run, barrier, next] {
    after_next_pass(run, barrier, [deadline, &run, barrier, next] {
      await_racing_calls_until(deadline, run, barrier, next);
    });
  };
  constexpr double between_looks = 0.001;
  // Making a timer takes a lock, which the thread in the signal's handler may hold.
  barrier.goal == Goal::die ? look() : after(run.services().strand, between_looks, look);
}

/// They are a few instructions from their push. One that takes longer than this allows, as when its
/// thread is the one that exits from a signal handler, is counted as failed.
void await_racing_calls(Run& run, const Barrier& barrier, Next next) {
  await_racing_calls_until(steady_seconds() + (barrier.goal == Goal::die ? 0.1 : 1), run, barrier,
                           next);
}

void end_intervals(Run& run, const Barrier& /*barrier*/, Next next) {
  run.watch_new_series();
  run.distributions().flush(next);
}

/// Writes the last intervals and the totals of distributions, and the rates of short runs.
void end_measuring(Run& run, const Barrier& /*barrier*/, Next next) {
  run.watch_new_series(true);
  run.rates().close();
  run.distributions().close(next);
}

/// Slow media must not use up a deadline before the scalars are safe.
void write_scalars_first(Run& run, const Barrier& /*barrier*/, Next next) {
  if (!run.encodings().idle()) {
    run.write_out();
  }
  next();
}

void await_encoders(Run& run, const Barrier& /*barrier*/, Next next) {
  run.encodings().after_all(next);
}

/// Releases the media that are held now, and all that came before them.
void release_media(Run& run, const Barrier& barrier, Next next) {
  if (!run.router().media().busy()) {
    next();
    return;
  }
  // The last pass may have seen a step begin and missed the end of the one before. The next has it.
  after_next_pass(run, barrier, [&run, next, asked = steady_seconds()] {
    run.encodings().after_all([&run, next, asked] {
      run.router().media().release(asked);
      next();
    });
  });
}

void show_curves(Run& run, const Barrier& barrier, Next next) {
  run.router().keeper().flush(barrier.after_handlers, next);
}

void draft_curves(Run& run, const Barrier& /*barrier*/, Next next) {
  run.router().keeper().draft();
  next();
}

void restart_curves(Run& run, const Barrier& barrier, Next next) {
  run.restart(barrier.step, next);
}

void end_curves(Run& run, const Barrier& /*barrier*/, Next next) {
  run.router().media().release(never);
  run.write_out();
  run.router().bequeath();
  run.router().keeper().close(next);
}

void write_events(Run& run, const Barrier& /*barrier*/, Next next) {
  run.write_out();
  next();
}

/// A finished copy is listed in an event, which must be written too.
void await_copies(Run& run, const Barrier& /*barrier*/, Next next) {
  if (run.copies().idle()) {
    next();
    return;
  }
  run.copies().after_all([&run, next] {
    run.write_out();
    next();
  });
}

void await_log_files(Run& run, const Barrier& /*barrier*/, Next next) {
  run.lines().after_files(next);
}

void give_up_seat(Run& run, const Barrier& /*barrier*/, Next next) { run.seat().close(next); }

/// A worker that leaves first seals its files, and then looks for the others. So one of any two
/// that leave together finds that both have.
void finish_job(Run& run, const Barrier& /*barrier*/, Next next) {
  CurveKeeper& keeper = run.router().keeper();
  keeper.abandon([&run, &keeper, next] { run.seat().finish(keeper.has_workers(), next); });
}

void warn_if_removed(Run& run, const Barrier& /*barrier*/, Next next) {
  run.files().notice_removal();
  next();
}

void push_events(Run& run, const Barrier& /*barrier*/, Next next) { run.files().push(next); }

void sync_files(Run& run, const Barrier& /*barrier*/, Next next) { run.files().sync(next); }

void record_ending(Run& run, const Barrier& /*barrier*/, Next next) {
  run.write_out();
  run.files().segments().record_ending();
  next();
}

void seal(Run& run, const Barrier& /*barrier*/, Next next) {
  run.write_out();
  run.files().close(next);
}

void compress(Run& run, const Barrier& /*barrier*/, Next next) {
  run.files().finish([&run, next] { run.seat().compress(next); });
}

void await_upload(Run& run, const Barrier& barrier, Next next) {
  RunUpload* const upload = run.files().upload();
  upload != nullptr ? upload->await(barrier, next) : next();
}

void await_flushed_upload(Run& run, const Barrier& barrier, Next next) {
  RunUpload* const upload = run.files().upload();
  upload != nullptr ? upload->await_flush(barrier, next) : next();
}

void await_console(Run& run, const Barrier& /*barrier*/, Next next) {
  run.lines().after_console(next);
}

void await_handlers(Run& run, const Barrier& barrier, Next next) {
  barrier.after_handlers ? run.reporter().after_handlers(next) : next();
}

// clang-format off
constexpr std::array<BarrierStage, 2> encode_stages{
    await_encoders,
    await_handlers,
};

constexpr std::array<BarrierStage, 14> flush_stages{
    end_intervals,
    write_scalars_first,
    await_encoders,
    release_media,
    write_events,
    show_curves,
    write_events,
    await_copies,
    await_log_files,
    push_events,
    warn_if_removed,
    await_flushed_upload,
    await_console,
    await_handlers,
};
constexpr std::array<BarrierStage, 15> sync_stages{
    end_intervals,
    write_scalars_first,
    await_encoders,
    release_media,
    write_events,
    show_curves,
    write_events,
    await_copies,
    await_log_files,
    push_events,
    warn_if_removed,
    sync_files,
    await_upload,
    await_console,
    await_handlers,
};
constexpr std::array<BarrierStage, 6> alarm_stages{
    write_events,
    await_encoders,  // Scalars in raw summaries pass through them.
    write_events,
    draft_curves,
    write_events,
    push_events,
};
constexpr std::array<BarrierStage, 17> die_stages{
    await_racing_calls,
    refuse_calls,
    end_measuring,
    write_scalars_first,
    await_encoders,
    write_events,
    push_events,
    end_curves,
    write_events,
    await_log_files,
    give_up_seat,
    write_events,
    await_copies,
    record_ending,
    push_events,
    await_upload,
    await_console,
};
constexpr std::array<BarrierStage, 9> resume_stages{
    end_intervals,
    await_encoders,
    restart_curves,
    write_events,
    await_copies,
    await_log_files,
    push_events,
    await_console,
    await_handlers,
};
constexpr std::array<BarrierStage, 13> close_stages{
    await_racing_calls,
    refuse_calls,
    end_measuring,
    write_scalars_first,
    await_encoders,
    end_curves,
    write_events,
    await_copies,
    await_log_files,
    seal,
    give_up_seat,
    finish_job,
    await_handlers,
};
constexpr std::array<BarrierStage, 16> finish_stages{
    await_racing_calls,
    refuse_calls,
    end_measuring,
    write_scalars_first,
    await_encoders,
    end_curves,
    write_events,
    await_copies,
    await_log_files,
    seal,
    give_up_seat,
    finish_job,
    compress,
    await_upload,
    await_console,
    await_handlers,
};
// clang-format on

std::span<const BarrierStage> stages_of(Goal goal) {
  switch (goal) {
    case Goal::encode:
      return encode_stages;
    case Goal::flush:
      return flush_stages;
    case Goal::sync:
      return sync_stages;
    case Goal::alarm:
      return alarm_stages;
    case Goal::die:
      return die_stages;
    case Goal::resume:
      return resume_stages;
    case Goal::close:
      return close_stages;
    case Goal::finish:
    case Goal::release:
      break;
  }
  return finish_stages;
}

struct BarrierUnderWay {
  std::shared_ptr<Run> run;
  Barrier barrier;
  std::function<void()> done;
};

void run_stages(const std::shared_ptr<BarrierUnderWay>& state,
                std::span<const BarrierStage> stages) {
  if (stages.empty()) {
    state->done();
    return;
  }
  stages.front()(*state->run, state->barrier,
                 [state, stages] { run_stages(state, stages.subspan(1)); });
}

}  // namespace

void reach(std::shared_ptr<Run> run, const Barrier& barrier, std::function<void()> done) {
  const auto state =
      std::make_shared<BarrierUnderWay>(BarrierUnderWay{std::move(run), barrier, std::move(done)});
  const auto begin = [state] { run_stages(state, stages_of(state->barrier.goal)); };
  if (barrier.goal != Goal::alarm) {
    await_arrivals(*state->run, barrier, begin);
    return;
  }
  // Its value may be held or not, and nobody waits for it.
  if (CallLine& held = state->run->line(); !held.empty()) {
    held.after_all([weak = std::weak_ptr(state->run), barrier] {
      if (const auto same = weak.lock()) {
        run_stages(std::make_shared<BarrierUnderWay>(BarrierUnderWay{same, barrier, [] {}}),
                   stages_of(barrier.goal));
      }
    });
  }
  begin();
}

}  // namespace ringscribe::detail
