// Runtimes, writers and workers.

#include <chrono>
#include <memory>

#include "c/boundary.hpp"
#include "os/process.hpp"

namespace c = ringscribe::detail::c;

namespace ringscribe::detail::c {
namespace {

RuntimeOptions options_of(const rs_runtime_options& given) {
  RuntimeOptions options;
  set_if_given(options.ring_bytes, given.ring_bytes);
  set_if_given(options.payload_bytes, given.payload_bytes);
  set_if_given(options.encoder_threads, given.encoder_threads);
  const std::span cpus = list_of(given.cpus, given.cpu_count, "cpus");
  options.threads.cpus.assign(cpus.begin(), cpus.end());
  if (given.has_nice != 0 || given.nice != 0) {
    options.threads.nice = given.nice;
  }
  if (given.on_start != nullptr) {
    options.threads.on_start = [given] { given.on_start(given.context); };
  }
  return options;
}

WriterOptions options_of(const rs_writer_options& given,
                         const std::shared_ptr<std::atomic<bool>>& ended) {
  WriterOptions options{.overflow = enum_of("overflow", given.overflow, Overflow::drop),
                        .clock = enum_of("clock", given.clock, Clock::coarse),
                        .compression = enum_of("compression", given.compression, Compression::gzip),
                        .rotate_interval = std::chrono::duration<double>(given.rotate_interval),
                        .record_if = rule_of(given.every_n_steps, given.record_if, given.context),
                        .exact_scalars = given.exact_scalars != 0,
                        .ranks = enum_of("ranks", given.ranks, Ranks::first_only),
                        .file_suffix = text_of(given.file_suffix),
                        .disk_budget = given.disk_budget,
                        .combine = given.combine != RS_COMBINE_USUAL
                                       ? std::optional(given.combine != RS_COMBINE_NONE)
                                       : std::nullopt,
                        .sub_run = text_of(given.sub_run),
                        .dialect = Dialect::c};
  set_if_given(options.flush_interval, given.flush_interval);
  set_if_given(options.merge_wait, given.merge_wait);
  if (given.rotate_bytes != 0) {
    options.rotate_bytes = given.rotate_bytes != UINT64_MAX ? given.rotate_bytes : 0;
  }
  if (given.on_error != nullptr) {
    options.on_error = [given, ended](const Status& status) {
      *ended ? print_diagnostic(status.message())
             : given.on_error(given.context, status.code().value(), status.message().c_str());
    };
  }
  if (given.on_warning != nullptr) {
    options.on_warning = [given, ended](std::string_view text) {
      *ended ? print_diagnostic(text) : given.on_warning(given.context, std::string(text).c_str());
    };
  }
  return options;
}

}  // namespace
}  // namespace ringscribe::detail::c

rs_runtime* rs_runtime_start(const rs_runtime_options* options) {
  return c::make_handle(
      [&] { return rs_runtime{ringscribe::Runtime(c::options_of(c::read_options(options)))}; });
}

void rs_runtime_free(rs_runtime* runtime) { delete runtime; }

int rs_flush_on_fatal_signals(int on) {
  return c::attempt([&] { ringscribe::flush_on_fatal_signals(on != 0); });
}

rs_writer* rs_writer_open(const char* directory, const rs_writer_options* options) {
  return c::make_handle([&] {
    const rs_writer_options given = c::read_options(options);
    const auto ended = std::make_shared<std::atomic<bool>>(false);
    return rs_writer{
        ringscribe::Writer(
            given.runtime != nullptr ? given.runtime->target : ringscribe::default_runtime(),
            c::required(directory, "the directory"), c::options_of(given, ended)),
        ended};
  });
}

rs_writer* rs_writer_worker(const rs_writer* writer, const rs_worker_options* options) {
  return c::make_handle([&] {
    const rs_worker_options given = c::read_options(options);
    return rs_writer{c::target_of(writer).worker(
        {c::text_of(given.name), c::text_of(given.prefix),
         c::rule_of(given.every_n_steps, given.record_if, given.context)})};
  });
}

int rs_writer_close(rs_writer* writer) {
  const std::unique_ptr<rs_writer> owned(writer);
  return c::attempt([&] {
    const ringscribe::Writer& target = c::target_of(writer);
    if (!writer->ended) {
      return ringscribe::Status();
    }
    ringscribe::Status status = target.close();
    *writer->ended = true;
    target.close();  // It waits for a callback that began just before.
    return status;
  });
}

int rs_writer_flush(const rs_writer* writer) {
  return c::attempt([&] { return c::target_of(writer).flush(); });
}

int rs_writer_sync(const rs_writer* writer) {
  return c::attempt([&] { return c::target_of(writer).sync(); });
}

int rs_writer_flush_within(const rs_writer* writer, double seconds) {
  return c::attempt(
      [&] { return c::target_of(writer).flush(std::chrono::duration<double>(seconds)); });
}

int rs_writer_request_flush(const rs_writer* writer) {
  return c::attempt([&] { c::target_of(writer).request_flush(); });
}

int rs_writer_resume_from(const rs_writer* writer, std::int64_t step) {
  return c::attempt([&] { return c::target_of(writer).resume_from(step); });
}

int rs_writer_mark_failed(const rs_writer* writer, const char* why) {
  return c::attempt([&] { c::target_of(writer).mark_failed(why != nullptr ? why : ""); });
}

int rs_writer_prepare_thread(const rs_writer* writer) {
  return c::attempt([&] { c::target_of(writer).prepare_thread(); });
}

int rs_should_record(const rs_writer* writer, std::int64_t step) {
  return c::attempt([&] { return c::target_of(writer).should_record(step); }) == RS_OK ? 1 : 0;
}

int rs_writer_stats(const rs_writer* writer, rs_stats* stats) {
  return c::attempt([&] {
    const std::uint64_t size = c::required(stats, "stats")->struct_size;
    c::check_size(stats, size, size);
    const ringscribe::Stats now = c::target_of(writer).stats();
    const rs_stats known{size,       now.accepted, now.written,        now.dropped,
                         now.failed, now.late,     now.blocked_seconds};
    std::memset(stats, 0, size);
    std::memcpy(stats, &known, std::min<std::uint64_t>(size, sizeof known));
  });
}
