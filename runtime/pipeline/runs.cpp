#include "pipeline/runs.hpp"

#include <chrono>
#include <future>
#include <optional>
#include <utility>

#include "base/utf8.hpp"
#include "enqueue/thread_state.hpp"
#include "os/process.hpp"
#include "os/waiting.hpp"
#include "pipeline/barrier_stages.hpp"

namespace ringscribe::detail {
namespace {

using Answer = std::shared_ptr<std::promise<Reporter::Report>>;

void destroy(Run* run) {
  const auto then = std::move(run->on_destroyed);
  delete run;
  if (then) {
    then();
  }
}

/// `reported` is absent when the outcome is not wanted, so that errors wait for a later barrier.
void answer_at(const std::shared_ptr<Run>& run, const Barrier& barrier,
               std::optional<std::uint64_t> reported, const Answer& answer) {
  if (barrier.goal == Goal::release) {
    run->on_destroyed = [answer] { answer->set_value({}); };
    reach(run, barrier, [] {});
    return;
  }
  reach(run, barrier, [=] {
    auto report = reported ? run->reporter().report_since(*reported) : Reporter::Report();
    report.status = report.status.ok() ? *barrier.failure : report.status;
    answer->set_value(std::move(report));
  });
}

std::future<Reporter::Report> start_barrier(const WriterState& writer, Barrier barrier,
                                            std::optional<std::uint64_t> reported) {
  const auto answer = std::make_shared<std::promise<Reporter::Report>>();
  auto future = answer->get_future();
  barrier.failure = std::make_shared<Status>();
  const SignalsBlocked blocked;  // Posting takes a lock that a flush from a signal handler needs.
  writer.executor->loop->after_pass([=, key = writer.key](Drainer& drainer) {
    const Address* const address = drainer.find(key);
    if (address == nullptr) {
      answer->set_value({});
      return;
    }
    address->post([=](const auto& recipient) {
      answer_at(std::static_pointer_cast<Run>(recipient), barrier, reported, answer);
    });
    if (barrier.goal == Goal::release) {
      drainer.remove(*address->writer);  // So that no later barrier can start on it.
    }
  });
  return future;
}

}  // namespace

void open_run(const std::shared_ptr<WriterState>& writer, const WriterState* whole) {
  auto services = whole != nullptr ? whole->services.lock() : nullptr;
  services = services ? services : std::make_shared<Services>(*writer->executor);
  writer->services = services;
  auto made = std::make_unique<Run>(writer, services);
  const SignalsBlocked blocked;
  // The last share may go on any thread, or inside one of the run's own completions.
  const std::shared_ptr<Run> run(made.release(), [strand = services->strand](Run* ended) {
    asio::post(strand, [ended] { destroy(ended); });
  });
  asio::post(services->strand, [run] { run->start(); });
  writer->executor->loop->add({writer.get(), run, services->strand});
}

Status await_barrier(WriterState& writer, const Barrier& barrier) {
  if (on_runtime_thread()) {
    if (barrier.goal >= Goal::close) {
      start_barrier(writer, barrier, std::nullopt);
    }
    return {std::make_error_code(std::errc::resource_deadlock_would_occur),
            "a handler cannot wait for a writer"};
  }
  const auto reported = barrier.goal != Goal::encode
                            ? std::optional(writer.reported_errors.load(std::memory_order_relaxed))
                            : std::nullopt;
  auto outcome = start_barrier(writer, barrier, reported);
  if (!wait_until(barrier.deadline, [&outcome](double seconds) {
        return outcome.wait_for(std::chrono::duration<double>(seconds)) ==
               std::future_status::ready;
      })) {
    return {std::make_error_code(std::errc::timed_out),
            "the time ran out before " + quote_path(writer.directory->path().native()) +
                " was written"};
  }
  try {
    auto [status, errors] = outcome.get();
    // Only now, since a caller who has stopped waiting has not heard of them.
    for (auto known = writer.reported_errors.load(std::memory_order_relaxed);
         known < errors &&
         !writer.reported_errors.compare_exchange_weak(known, errors, std::memory_order_relaxed);) {
    }
    return std::move(status);
  } catch (const std::future_error&) {
    return {std::make_error_code(std::errc::not_enough_memory), "the executor ran out of memory"};
  }
}

}  // namespace ringscribe::detail
