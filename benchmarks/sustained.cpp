// Scalars a second, from opening the file to having closed it, with none dropped.

#include <spdlog/async.h>
#include <spdlog/sinks/basic_file_sink.h>

#include <atomic>
#include <barrier>
#include <fstream>
#include <mutex>
#include <ringscribe/ringscribe.hpp>
#include <string>
#include <thread>
#include <vector>

#include "encode/events.hpp"
#include "encode/record.hpp"
#include "os/clock.hpp"
#include "scratch.hpp"

namespace ringscribe::bench {
namespace {

/// The usual design: lock a mutex, serialize a generated message, and write it to a stream. It
/// reuses its message and buffers, and has the library's hardware CRC.
class MutexWriter {
 public:
  explicit MutexWriter(const std::filesystem::path& path) : file_(path, std::ios::binary) {
    file_ << detail::frame_record(detail::file_version_event(detail::unix_seconds()));
  }

  void scalar(const std::string& tag, double value, std::int64_t step) {
    const std::scoped_lock lock(mutex_);
    event_.set_wall_time(detail::unix_seconds());
    event_.set_step(step);
    value_.set_tag(tag);
    value_.set_simple_value(static_cast<float>(value));
    const std::size_t size = event_.ByteSizeLong();
    record_.resize(size + detail::record_overhead);
    event_.SerializeWithCachedSizesToArray(
        reinterpret_cast<std::uint8_t*>(detail::begin_record(record_.data(), size)));
    detail::checksum_records(record_);
    file_.write(record_.data(), static_cast<std::streamsize>(record_.size()));
  }

 private:
  std::mutex mutex_;
  std::ofstream file_;
  wire::Event event_;
  wire::Value& value_ = detail::add_value(event_, "");
  std::string record_;
};

/// Splits the scalars among the benchmark's threads. `prepare(tag)` returns a thread's call.
template <class Prepare>
void produce(const benchmark::State& state, std::int64_t scalars, Prepare prepare) {
  const std::int64_t count = state.range(0);
  std::vector<std::jthread> threads(static_cast<std::size_t>(count));
  for (std::size_t thread = 0; thread < threads.size(); ++thread) {
    threads[thread] = std::jthread([&, thread] {
      const auto call = prepare("train/loss_" + std::to_string(thread));
      for (std::int64_t step = 0, end = scalars / count; step < end; ++step) {
        call(1 / static_cast<double>(step + 1), step);
      }
    });
  }
}

template <class Body>
void time_to_close(benchmark::State& state, std::int64_t scalars,
                   std::int64_t (Scratch::*count)() const, Body body) {
  for ([[maybe_unused]] const auto iteration : state) {
    const Scratch scratch;
    state.SetIterationTime(seconds_of([&] { body(scratch.path()); }));
    expect_count((scratch.*count)(), scalars);
  }
  state.SetItemsProcessed(state.iterations() * scalars);
}

void ours(benchmark::State& state) {
  constexpr std::int64_t scalars = 2'000'000;
  time_to_close(state, scalars, &Scratch::count_events,
                [&](const std::filesystem::path& directory) {
                  const Writer writer(directory);
                  produce(state, scalars, [&](const std::string& tag) {
                    return [series = writer.scalar_series(tag)](double value, std::int64_t step) {
                      series.record(value, step);
                    };
                  });
                });
}

/// The threads take their steps from one counter, and record one tag or each their own.
void ours_counting(benchmark::State& state, bool shared) {
  constexpr std::int64_t scalars = 2'000'000;
  time_to_close(state, scalars, &Scratch::count_events,
                [&](const std::filesystem::path& directory) {
                  const Writer writer(directory, {.on_warning = [](std::string_view) {}});
                  std::atomic<std::int64_t> next = 0;
                  produce(state, scalars, [&](const std::string& tag) {
                    return [&next, series = writer.scalar_series(shared ? "train/loss_0" : tag)](
                               double value, std::int64_t) { series.record(value, next++); };
                  });
                  writer.close();
                  if (writer.stats().late > scalars / 100) {
                    throw std::runtime_error("more than 1% of a shared tag's points came late");
                  }
                });
}

/// The threads' values of each step are averaged. Its rate counts the values that go in.
void ours_reduced(benchmark::State& state) {
  constexpr std::int64_t scalars = 2'000'000;
  for ([[maybe_unused]] const auto iteration : state) {
    const Scratch scratch;
    Stats stats;
    state.SetIterationTime(seconds_of([&] {
      const Writer writer(scratch.path(), {.on_warning = [](std::string_view) {}});
      const ScalarSeries series = writer.scalar_series("train/loss_0", {.reduce = Reduce::mean});
      // Workers meet now and then, as a trainer's do. Otherwise they drift apart without limit.
      std::barrier meeting(state.range(0));
      produce(state, scalars, [&](const std::string&) {
        return [&](double value, std::int64_t step) {
          series.record(value, step);
          if (step % 10'000 == 0) {
            meeting.arrive_and_wait();
          }
        };
      });
      writer.close();
      stats = writer.stats();
    }));
    expect_count(static_cast<std::int64_t>(stats.written - stats.late), scalars);
    expect_count(scratch.count_events(), scalars / state.range(0));
  }
  state.SetItemsProcessed(state.iterations() * scalars);
}

void mutex_writer(benchmark::State& state) {
  constexpr std::int64_t scalars = 2'000'000;
  time_to_close(
      state, scalars, &Scratch::count_events, [&](const std::filesystem::path& directory) {
        MutexWriter writer(directory / "events");
        produce(state, scalars, [&](const std::string& tag) {
          return
              [&writer, tag](double value, std::int64_t step) { writer.scalar(tag, value, step); };
        });
      });
}

void spdlog_async(benchmark::State& state) {
  constexpr std::int64_t scalars = 400'000;  // Fewer, or it would take minutes.
  time_to_close(state, scalars, &Scratch::count_lines, [&](const std::filesystem::path& directory) {
    // One worker, so the sink needs no lock. The pool's destructor drains the queue.
    const auto pool = std::make_shared<spdlog::details::thread_pool>(32'768, 1);
    const auto logger = std::make_shared<spdlog::async_logger>(
        "bench", std::make_shared<spdlog::sinks::basic_file_sink_st>(directory / "log"), pool,
        spdlog::async_overflow_policy::block);
    logger->set_pattern("%E.%f %v");
    produce(state, scalars, [&](const std::string& tag) {
      return [&logger, tag](double value, std::int64_t step) {
        logger->info("{} {} {}", tag, step, value);
      };
    });
  });
}

void whole_files(benchmark::internal::Benchmark* family) {
  family->UseManualTime()->Iterations(1)->Unit(benchmark::kMillisecond);
  family->ArgName("threads")->Arg(8);
}

BENCHMARK(ours)->Name("sustained/ringscribe")->Apply(whole_files)->Arg(1);
BENCHMARK_CAPTURE(ours_counting, own, false)
    ->Name("sustained/ringscribe_unshared")
    ->Apply(whole_files);
BENCHMARK_CAPTURE(ours_counting, shared, true)
    ->Name("sustained/ringscribe_shared")
    ->Apply(whole_files);
BENCHMARK(ours_reduced)->Name("sustained/ringscribe_reduced")->Apply(whole_files)->Arg(1);
BENCHMARK(mutex_writer)->Name("sustained/mutex_writer")->Apply(whole_files)->Arg(1);
BENCHMARK(spdlog_async)->Name("sustained/spdlog")->Apply(whole_files)->Arg(1);

}  // namespace
}  // namespace ringscribe::bench
