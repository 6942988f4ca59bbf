// Scalars a second, from opening the file to having closed it, with none dropped.

#include <spdlog/async.h>
#include <spdlog/sinks/basic_file_sink.h>

#include <array>
#include <atomic>
#include <barrier>
#include <fstream>
#include <mutex>
#include <ringscribe/ringscribe.hpp>
#include <string>

#include "format/events.hpp"
#include "format/record.hpp"
#include "format/scalar_event.hpp"
#include "os/clock.hpp"
#include "os/file_system.hpp"
#include "scratch.hpp"

namespace ringscribe::bench {
namespace {

using std::filesystem::path;

constexpr std::int64_t scalars = 2'048'000;
const WriterOptions no_warnings{.on_warning = [](std::string_view) {}};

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

Figures ours(int threads) {
  return sustained(threads, scalars, &Scratch::count_events,
                   [](const path& directory, auto produce) {
                     const Writer writer(directory);
                     produce([&](const std::string& tag) {
                       return [series = writer.scalar_series(tag)](
                                  double value, std::int64_t step) { series.record(value, step); };
                     });
                     writer.close();
                     expect_count(static_cast<std::int64_t>(writer.stats().dropped), 0);
                   });
}

/// The threads take their steps from one counter, and record one tag or each their own.
Figures ours_counting(bool shared) {
  return sustained(8, scalars, &Scratch::count_events,
                   [shared](const path& directory, auto produce) {
                     const Writer writer(directory, no_warnings);
                     std::atomic<std::int64_t> next = 0;
                     produce([&](const std::string& tag) {
                       return [&next, series = writer.scalar_series(shared ? "train/loss_0" : tag)](
                                  double value, std::int64_t) { series.record(value, next++); };
                     });
                     writer.close();
                   });
}

/// The threads' values of each step are averaged. Its rate counts the values that go in.
Figures ours_reduced(int threads) {
  return sustained(
      threads, scalars, &Scratch::count_events,
      [threads](const path& directory, auto produce) {
        const Writer writer(directory, no_warnings);
        const ScalarSeries series = writer.scalar_series("train/loss_0", {.reduce = Reduce::mean});
        // Workers meet now and then, as a trainer's do. Otherwise they drift apart without limit.
        std::barrier meeting(threads);
        produce([&](const std::string&) {
          return [&](double value, std::int64_t step) {
            series.record(value, step);
            if (step % 10'000 == 0) {
              meeting.arrive_and_wait();
            }
          };
        });
        writer.close();
        expect_count(static_cast<std::int64_t>(writer.stats().written), scalars);
      },
      threads);
}

/// The ceiling for one core: the library's encoder, checksums and size of write, with no queue and
/// no clock.
Figures plain_loop() {
  return sustained(1, scalars, &Scratch::count_events, [](const path& directory, auto /*produce*/) {
    const auto file = detail::FileSystem().create(directory / "tfevents");
    const detail::ScalarEntry entry("train/loss_0", false);
    std::vector<char> buffer(std::size_t{512} << 10);
    const double start = detail::unix_seconds();
    for (std::int64_t step = 0; step < scalars;) {
      char* out = buffer.data();
      for (; step < scalars && out < &buffer[buffer.size() - 100]; ++step) {
        const detail::EventHead head{start + (static_cast<double>(step) * 1e-7), step,
                                     entry.size()};
        out = entry.write(head.write(detail::begin_record(out, head.event_size())),
                          1 / static_cast<double>(step + 1)) +
              4;
      }
      detail::checksum_records({buffer.data(), out});
      file->write({buffer.data(), out});
    }
    file->close();
  });
}

Figures mutex_writer(int threads) {
  return sustained(
      threads, scalars / 2, &Scratch::count_events, [](const path& directory, auto produce) {
        MutexWriter writer(directory / "tfevents");
        produce([&](const std::string& tag) {
          return
              [&writer, tag](double value, std::int64_t step) { writer.scalar(tag, value, step); };
        });
      });
}

Figures spdlog_async(int threads) {
  // Fewer, or it would take minutes.
  return sustained(
      threads, 200'000, &Scratch::count_lines, [](const path& directory, auto produce) {
        // One worker, so the sink needs no lock. The pool's destructor drains the queue.
        const auto pool = std::make_shared<spdlog::details::thread_pool>(32'768, 1);
        const auto logger = std::make_shared<spdlog::async_logger>(
            "bench", std::make_shared<spdlog::sinks::basic_file_sink_st>(directory / "log"), pool,
            spdlog::async_overflow_policy::block);
        logger->set_pattern("%E.%f %v");
        produce([&](const std::string& tag) {
          return [&logger, tag](double value, std::int64_t step) {
            logger->info("{} {} {}", tag, step, value);
          };
        });
      });
}

const std::array measurements{
    Measurement("sustained/ringscribe/1", [] { return ours(1); }),
    Measurement("sustained/ringscribe/8", [] { return ours(8); }),
    Measurement("sustained/ringscribe/64", [] { return ours(64); }),
    Measurement("sustained/counted/8", [] { return ours_counting(false); }),
    Measurement("sustained/shared/8", [] { return ours_counting(true); }),
    Measurement("sustained/reduced/1", [] { return ours_reduced(1); }),
    Measurement("sustained/reduced/8", [] { return ours_reduced(8); }),
    Measurement("sustained/plain_loop", [] { return plain_loop(); }),
    Measurement("sustained/mutex_writer/1", [] { return mutex_writer(1); }),
    Measurement("sustained/mutex_writer/8", [] { return mutex_writer(8); }),
    Measurement("sustained/spdlog/1", [] { return spdlog_async(1); }),
    Measurement("sustained/spdlog/8", [] { return spdlog_async(8); }),
};

}  // namespace

}  // namespace ringscribe::bench
