// quill, the fastest text logger that we know of.

#include <quill/Backend.h>
#include <quill/Frontend.h>
#include <quill/LogMacros.h>
#include <quill/Logger.h>
#include <quill/sinks/FileSink.h>

#include <array>
#include <utility>

#include "scratch.hpp"

namespace ringscribe::bench {
namespace {

/// A queue as large as our ring, which never allocates and never drops.
struct QuillOptions : quill::FrontendOptions {
  static constexpr quill::QueueType queue_type = quill::QueueType::BoundedBlocking;
  static constexpr std::uint32_t initial_queue_capacity = 1U << 20U;
};

using Frontend = quill::FrontendImpl<QuillOptions>;

/// A logger with the shortest line that has the time.
class QuillFile {
 public:
  explicit QuillFile(const std::filesystem::path& directory) {
    // By default its thread polls the queue all the time, which slows its callers, and all others.
    quill::BackendOptions options;
    options.sleep_duration = std::chrono::milliseconds(1);
    options.error_notifier = [](const std::string&) {};  // It would tell of each wait for room.
    quill::Backend::start(options);
    const std::string name = directory / "log";
    logger = Frontend::create_or_get_logger(
        name, Frontend::create_or_get_sink<quill::FileSink>(name),
        quill::PatternFormatterOptions("%(time) %(message)", "%H:%M:%S.%Qus",
                                       quill::Timezone::GmtTime, false));
  }
  ~QuillFile() {
    logger->flush_log();
    Frontend::remove_logger(logger);
  }
  QuillFile(const QuillFile&) = delete;
  QuillFile& operator=(const QuillFile&) = delete;

  Frontend::logger_t* logger;
};

/// `measure(logger)` makes that many calls.
template <class Measure>
Figures with_quill(std::int64_t calls, Measure measure) {
  const Scratch scratch;
  Frontend::preallocate();
  const Figures figures = measure(QuillFile(scratch.path()).logger);
  expect_count(scratch.count_lines(), calls);
  return figures;
}

auto step_and_value(Frontend::logger_t* logger) {
  return [logger](std::int64_t step) {
    LOG_INFO(logger, "train/loss {} {}", step, static_cast<double>(step));
  };
}

const BurstMeasurement quill_series("burst/quill", [] {
  return with_quill(bursts * burst, [](auto* logger) {
    return Figures{{"ns", burst_mean(step_and_value(logger), [&] { logger->flush_log(); })}};
  });
});

const BurstMeasurement quill_by_tag("burst/quill_with_string", [] {
  return with_quill(bursts * burst, [](auto* logger) {
    const auto call = [logger, tags = numbered_tags()](std::int64_t step) {
      LOG_INFO(logger, "{} {} {}", tags[static_cast<std::size_t>(step) % 100], step,
               static_cast<double>(step));
    };
    return Figures{{"ns", burst_mean(call, [&] { logger->flush_log(); })}};
  });
});

template <std::size_t... I>
void log_row(Frontend::logger_t* logger, std::int64_t step, const std::array<float, 30>& values,
             std::index_sequence<I...> /*all*/) {
  LOG_INFO(logger,
           "{} {} {} {} {} {} {} {} {} {} {} {} {} {} {} {} {} {} {} {} {} {} {} {} {} {} {} {} {} "
           "{} {}",
           step, values[I]...);
}

const BurstMeasurement quill_row("burst/quill_30_numbers", [] {
  return with_quill(bursts * row_burst, [](auto* logger) {
    std::array<float, 30> values{};
    const auto call = [logger, &values](std::int64_t step) {
      benchmark::DoNotOptimize(values);
      log_row(logger, step, values, std::make_index_sequence<30>());
    };
    return Figures{{"ns", burst_mean(call, [&] { logger->flush_log(); }, row_burst)}};
  });
});

const Measurement quill_single("single/quill", [] {
  constexpr std::size_t calls = 300'000;
  return with_quill(calls, [](auto* logger) {
    const auto [median, p999, p9999] = single_calls(step_and_value(logger), calls);
    return Figures{{"p50 ns", median}, {"p99.9 ns", p999}, {"p99.99 ns", p9999}};
  });
});

Figures quill_sustained(int threads) {
  return sustained(threads, 400'000, &Scratch::count_lines,
                   [](const auto& directory, auto produce) {
                     const QuillFile file(directory);
                     produce([&](const std::string& tag) {
                       return [logger = file.logger, tag](double value, std::int64_t step) {
                         LOG_INFO(logger, "{} {} {}", tag, step, value);
                       };
                     });
                   });
}

const Measurement quill_one("sustained/quill/1", [] { return quill_sustained(1); });
const Measurement quill_eight("sustained/quill/8", [] { return quill_sustained(8); });

}  // namespace

}  // namespace ringscribe::bench
