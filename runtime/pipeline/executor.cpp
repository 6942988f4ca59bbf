#include "pipeline/executor.hpp"

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <chrono>
#include <future>
#include <iterator>
#include <optional>
#include <string>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "base/utf8.hpp"
#include "enqueue/thread_state.hpp"
#include "executor/signal_flush.hpp"
#include "executor/upload_threads.hpp"
#include "os/clock.hpp"
#include "os/fatal_signals.hpp"
#include "os/process.hpp"
#include "os/waiting.hpp"
#include "pipeline/barrier_stages.hpp"
#include "pipeline/drainer.hpp"
#include "storage/run_directory.hpp"
#include "threads/thread_pool.hpp"

namespace ringscribe::detail {
namespace {

namespace asio = boost::asio;

// The pause between drains, in seconds. A drain takes the ring's indexes out of the producer's
// cache, so draining more often than needed slows every push.
constexpr double shortest_pause = 0.001;
constexpr double longest_pause = 0.05;
/// The longest while calls keep coming to a writer that hands its events over at each pass. It
/// keeps what a kill loses under 20 ms, and each wake-up costs up to 0.1 ms of a virtual core.
constexpr double lively_pause = 0.014;
/// The pause is steered so that the fullest ring is this full at a drain.
constexpr double usual_fill = 0.2;

}  // namespace

class Executor::Loop {
 public:
  Loop(const RuntimeOptions& options, ProducerQueues& queues,
       const std::shared_ptr<FileSystem>& files, Console& console, ThreadStarter& starter)
      : starter_(starter),
        drainer_(queues),
        encoders_(io_, starter, options.encoder_threads, "rs-encode"),
        services_{
            .files = *files,
            .encoders = encoders_.offload(),
            .copiers = copiers_.offload(),
            .syncers = syncers_.offload(),
            .line_writer = line_writer_.offload(),
            .archiver = archiver_.offload(),
            .combiner = combiner_.offload(),
            .handlers = handlers_.offload(),
            .uploaders = std::make_shared<UploadThreads>(files, starter.shared_from_this()),
            .console = console,
            .recent_runs = recent_runs_,
            .labels = drainer_.labels(),
            .after_pass = [this](std::function<void()> then) { after_pass(std::move(then)); }},
        wakeups_(io_, queues.wakeup()->duplicate()),
        thread_(starter.start("rs-drain", [this] { run(); })) {}

  ~Loop() {
    io_.stop();
    thread_.join();
  }
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

  void open(std::shared_ptr<WriterState> writer) {
    auto made = std::make_unique<Run>(std::move(writer), services_);
    const SignalsBlocked blocked;
    // The last share goes inside one of the run's own completions, so a later handler destroys it.
    drainer_.add_run(
        {made.release(), [this](Run* run) { asio::post(io_, [run] { destroy(run); }); }});
    asio::post(io_, [this] { pass(); });  // Its flush may be due before the next drain.
  }

  /// `reported` is absent when the outcome is not wanted, so that errors wait for a later barrier.
  std::future<Reporter::Report> start(std::uint64_t writer_key, Barrier barrier,
                                      std::optional<std::uint64_t> reported) {
    auto result = std::make_shared<std::promise<Reporter::Report>>();
    auto future = result->get_future();
    barrier.failure = std::make_shared<Status>();
    const SignalsBlocked blocked;  // Posting takes a lock that a flush from a signal handler needs.
    after_pass([=, this, result = std::move(result)] {
      if (barrier.goal >= Goal::close) {
        await_racing_calls(writer_key, 1000);
      }
      const auto run = drainer_.find_run(writer_key);
      if (run == nullptr) {
        result->set_value({});
      } else if (barrier.goal == Goal::release) {
        // Out of the drainer at once, so that no later barrier can start on it.
        drainer_.remove_run(*run);
        run->on_destroyed = [result] { result->set_value({}); };
        reach(run, barrier, [] {});
      } else {
        reach(run, barrier, [=] {
          auto report = reported ? run->reporter().report_since(*reported) : Reporter::Report();
          report.status = report.status.ok() ? *barrier.failure : report.status;
          result->set_value(std::move(report));
        });
      }
    });
    return future;
  }

 private:
  void run() {
    signals_.adopt_thread();
    listen();
    for (;;) {
      try {
        schedule(pause_);
        io_.run();
        return;
      } catch (const std::exception& error) {
        // Only a lack of memory gets here. Blocked producers need the executor to go on.
        print_diagnostic(error.what());
      }
    }
  }

  void after_pass(std::function<void()> then) {
    asio::post(io_, [this, then = std::move(then)] {
      after_pass_.push_back(then);
      pass();
    });
  }

  void listen() {
    wakeups_.async_read_some(asio::buffer(&wakeup_count_, sizeof wakeup_count_),
                             [this](const boost::system::error_code& error, std::size_t) {
                               if (!error) {
                                 listen();
                                 pass();
                               }
                             });
  }

  void pass() {
    // Taken before the drain, so that the flush covers the calls made before the request.
    const auto signal_request = signals_.take_request();
    const Drainer::Outcome outcome = drainer_.pass();
    if (!outcome.alarmed.empty()) {
      flush_for_alarm(outcome.alarmed);
    }
    services_.console.poll();
    if (signal_request) {
      flush_for_signal(*signal_request, !outcome.stalled);
    }
    const double now = steady_seconds();
    if (outcome.fill != 0 && now >= next_signal_check_) {
      next_signal_check_ = now + (2 * longest_pause);
      retake_fatal_signals(false);
    }
    if (outcome.lively) {
      // Calls are taken to keep coming until they have paused for three times as long as before.
      const double gap = now - std::exchange(last_lively_, now);
      lively_until_ = std::max(lively_until_, now + (gap < 1 ? 3 * gap : 0) + longest_pause);
    }
    pause_ = std::clamp(pause_ * usual_fill / std::max(outcome.fill, usual_fill / 2),
                        shortest_pause, longest_pause);
    const double longest = now < lively_until_ ? std::min(pause_, lively_pause) : pause_;
    schedule(outcome.fill >= 0.5 ? 0 : std::clamp(outcome.next_due - now, 0.0, longest));
    if (!outcome.stalled) {
      for (const auto& then : std::exchange(after_pass_, {})) {
        then();
      }
    }
  }

  /// A run's sub-runs are flushed with it, since `add_scalars` keeps its values in them.
  void flush_for_alarm(const std::vector<std::shared_ptr<Run>>& alarmed) {
    const auto folder_of = [](const auto& run) {
      return (run->files().directory().path() / "").string();
    };
    std::vector<std::string> folders;
    std::ranges::transform(alarmed, std::back_inserter(folders), folder_of);
    for (const auto& run : drainer_.runs()) {
      const std::string folder = folder_of(run);
      if (std::ranges::any_of(folders, [&](const auto& one) { return folder.starts_with(one); })) {
        reach(run, {Goal::alarm}, [] {});
      }
    }
  }

  /// They are a few instructions from their push. One that takes longer than this allows, as when
  /// its thread is the one that exits from a signal handler, is counted as failed.
  void await_racing_calls(std::uint64_t writer_key, int milliseconds) {
    const auto run = drainer_.find_run(writer_key);
    for (int tries = 0; run != nullptr && run->expects_calls() && tries < milliseconds; ++tries) {
      sleep_a_millisecond();
      pass();
    }
  }

  /// Other threads run on until the process dies. Their next calls never return, so that none is
  /// accepted and then lost.
  void stop_producers() {
    const auto runs = drainer_.runs();
    for (const auto& run : runs) {
      run->writer().closed.store(true, std::memory_order_relaxed);
      run->writer().storage_deadline.store(steady_seconds() + 2, std::memory_order_relaxed);
    }
    fence_all_threads();
    for (const auto& run : runs) {
      await_racing_calls(run->writer().key, 100);
    }
  }

  void flush_for_signal(std::uint64_t request, bool drained) {
    // Each run holds a share until it is flushed, and the last share to go answers.
    const std::shared_ptr<bool> all_written(new bool(drained), [this, request](const bool* result) {
      signals_.answer(request, *result);
      delete result;
    });
    const bool dying = process_is_dying();
    if (dying) {
      stop_producers();
    }
    for (const auto& run : drainer_.runs()) {
      reach(run, {.goal = dying ? Goal::die : Goal::flush, .after_handlers = false},
            [run, all_written] { *all_written = *all_written && run->sound(); });
    }
  }

  void schedule(double seconds) {
    timer_.expires_after(
        std::chrono::ceil<asio::steady_timer::duration>(std::chrono::duration<double>(seconds)));
    timer_.async_wait([this](const boost::system::error_code& cancelled) {
      if (!cancelled) {
        pass();
      }
    });
  }

  static void destroy(Run* run) {
    const auto then = std::move(run->on_destroyed);
    delete run;
    if (then) {
      then();
    }
  }

  ThreadStarter& starter_;
  asio::io_context io_{1};
  Drainer drainer_;
  RecentRuns recent_runs_;
  ThreadPool encoders_;
  // Two each, so that one writer's stalled copy or sync leaves a thread to the others.
  ThreadPool copiers_{io_, starter_, 2, "rs-copy"};
  ThreadPool syncers_{io_, starter_, 2, "rs-sync"};
  ThreadPool line_writer_{io_, starter_, 1, "rs-lines"};
  ThreadPool archiver_{io_, starter_, 1, "rs-archive"};
  ThreadPool combiner_{io_, starter_, 1, "rs-combine"};
  ThreadPool handlers_{io_, starter_, 1, "rs-handlers"};
  Services services_;
  asio::posix::stream_descriptor wakeups_;
  std::uint64_t wakeup_count_ = 0;
  asio::steady_timer timer_{io_};
  /// What waits for a pass that is not stalled.
  std::vector<std::function<void()>> after_pass_;
  double pause_ = longest_pause;
  // These three are steady seconds.
  double last_lively_ = -never;
  double lively_until_ = 0;
  double next_signal_check_ = 0;
  SignalFlush signals_;
  std::thread thread_;
};

Executor::Executor(const RuntimeOptions& given, std::shared_ptr<FileSystem> disk)
    : options(given),
      files(std::move(disk)),
      pid_(process_id()),
      starter_(std::make_shared<ThreadStarter>(given.threads)),
      queues_(std::make_shared<ProducerQueues>(options)) {
  console_ = std::make_unique<Console>(queues_->wakeup(), *starter_);
  loop_ = std::make_unique<Loop>(options, *queues_, files, *console_, *starter_);
}

Executor::~Executor() {
  starter_->stop();
  loop_.reset();
  if (!console_->wait()) {
    std::ignore = console_.release();  // Its thread is stuck in a write, and cannot be joined.
  }
}

bool Executor::inherited() const noexcept { return pid_ != process_id(); }

void Executor::open(std::shared_ptr<WriterState> writer) { loop_->open(std::move(writer)); }

Status Executor::await(WriterState& writer, const Barrier& barrier) {
  if (on_runtime_thread()) {
    if (barrier.goal >= Goal::close) {
      loop_->start(writer.key, barrier, std::nullopt);
    }
    return {std::make_error_code(std::errc::resource_deadlock_would_occur),
            "a handler cannot wait for a writer"};
  }
  const auto reported = barrier.goal != Goal::encode
                            ? std::optional(writer.reported_errors.load(std::memory_order_relaxed))
                            : std::nullopt;
  auto outcome = loop_->start(writer.key, barrier, reported);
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
