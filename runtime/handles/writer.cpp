#include "ringscribe/writer.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>
#include <system_error>

#include "base/utf8.hpp"
#include "enqueue/admit.hpp"
#include "enqueue/thread_state.hpp"
#include "format/file_names.hpp"
#include "handles/children.hpp"
#include "handles/closing.hpp"
#include "handles/fork_succession.hpp"
#include "handles/registry.hpp"
#include "handles/runtime_access.hpp"
#include "os/clock.hpp"
#include "os/status_of.hpp"
#include "pipeline/runs.hpp"
#include "storage/run_directory.hpp"

namespace ringscribe {
namespace {

using detail::Barrier;
using detail::current_state;
using detail::Goal;
using detail::state_of;
using detail::WriterState;

void require(bool holds, const std::string& problem) {
  if (!holds) {
    throw std::invalid_argument("ringscribe: " + problem);
  }
}

/// Absolute, so that the run stays put when the process changes directory.
std::filesystem::path run_directory(const std::filesystem::path& given) {
  const std::string quoted = detail::quote(given.native());
  require(!given.empty(), "the run directory is empty: use \".\" for the current one");
  require(given.native().find('\0') == std::string::npos,
          "the run directory " + quoted + " holds a NUL byte");
  require(
      !detail::is_url(given.native()),
      quoted + " is a URL: give a local directory, which C++ can send on with the option `upload`");
  const auto directory = std::filesystem::absolute(given);
  return directory.has_filename() ? directory : directory.parent_path();
}

void check_options(const WriterOptions& options) {
  require(options.flush_interval.count() >= 0.001, "flush_interval must be at least 1 ms");
  require(options.merge_wait.count() >= 0, "merge_wait cannot be negative");
  require(options.viewer_grace.count() >= 0, "viewer_grace cannot be negative");
  require(options.disk_budget == 0 || options.disk_budget >= (std::uint64_t{64} << 10),
          "disk_budget must be 0 (none) or at least 64 KiB, not " +
              std::to_string(options.disk_budget) + " bytes");
  require(options.file_suffix.size() <= 100 && options.file_suffix.find('/') == std::string::npos &&
              detail::printable(options.file_suffix) == options.file_suffix,
          "the file suffix " + detail::quote(options.file_suffix) +
              " must be at most 100 bytes of text, with no slash");
  require((options.compression == Compression::none && options.disk_budget == 0) ||
              detail::is_event_file_name("tfevents" + options.file_suffix),
          "files that end in " + detail::quote(options.file_suffix) +
              " would never be compressed: choose another file suffix");
  const std::string& sub_run = options.sub_run;
  require(sub_run.size() <= 200 && sub_run.find('/') == std::string::npos && sub_run != "." &&
              sub_run != ".." && detail::printable(sub_run) == sub_run &&
              sub_run.find("tfevents") == std::string::npos,
          "sub_run must be one directory's name, of at most 200 bytes of text with no slash and no "
          "\"tfevents\", not " +
              detail::quote(sub_run));
  const double lifetime = options.rotate_interval.count();
  require(lifetime == 0 || lifetime >= 0.001, "rotate_interval must be 0 (never) or at least 1 ms");
  const UploadOptions& upload = options.upload;
  require(upload.interval.count() >= 0.001, "the interval of uploads must be at least 1 ms");
  require(upload.patience.count() > 0, "the patience for uploads must be more than 0");
  require(upload.tail_bytes >= 1024, "tail_bytes must be at least 1 KiB");
  require(upload.spool_bytes >= (std::uint64_t{64} << 10), "spool_bytes must be at least 64 KiB");
  require(!upload.store || !options.on_sealed,
          "on_sealed cannot be used with an upload, which removes each sealed file from the spool");
}

detail::StampKind stamp_kind(Clock clock) {
  if (clock == Clock::coarse) {
    return detail::StampKind::coarse;
  }
  return detail::ticks_are_reliable() ? detail::StampKind::ticks : detail::StampKind::system;
}

Status await(detail::WriterHead* head, const Barrier& barrier) {
  if (WriterState* const state = current_state(head)) {
    return detail::await_barrier(*state, barrier);
  }
  return head != nullptr ? detail::succession_of(state_of(*head))->status() : Status();
}

/// Whether a tag only stands in for calls that have none of their own.
bool is_placeholder(std::string_view tag) {
  return tag == detail::raw_summary_tag || tag == detail::raw_event_tag;
}

double deadline_after(std::chrono::duration<double> timeout) {
  require(!std::isnan(timeout.count()), "a timeout cannot be NaN");
  return detail::steady_seconds() + timeout.count();
}

std::shared_ptr<WriterState> new_state(const WriterOptions& options) {
  check_options(options);
  auto state = std::make_shared<WriterState>();
  state->series.header.set_stamp_kind(stamp_kind(options.clock));
  state->options = options;
  if (const UploadOptions& upload = options.upload; upload.store) {
    state->options.rotate_bytes =
        std::min({options.rotate_bytes != 0 ? options.rotate_bytes : upload.tail_bytes,
                  upload.tail_bytes, upload.spool_bytes / 4});
  } else if (const std::uint64_t eighth = options.disk_budget / 8; eighth != 0) {
    state->options.compression = Compression::gzip;
    state->options.rotate_bytes =
        options.rotate_bytes != 0 ? std::min(options.rotate_bytes, eighth) : eighth;
  }
  return state;
}

}  // namespace

Writer detail::open_placed(const Runtime& runtime, const WriterOptions& options,
                           const Placement& placement) {
  return WriterAccess::adopt(open_writer(new_state(options), placement,
                                         current_executor(RuntimeAccess::executor(runtime))));
}

Writer detail::open_in_life(const Runtime& runtime, const std::filesystem::path& directory,
                            const WriterOptions& options, std::shared_ptr<Life> life) {
  check_options(options);
  const std::filesystem::path run = run_directory(directory);
  auto placement = place_writer(*RuntimeAccess::executor(runtime)->files, run, options);
  if (!placement) {
    return {};
  }
  placement->life = std::move(life);
  WriterOptions rooted = options;
  rooted.upload.root = options.upload.root.empty() ? run : run_directory(options.upload.root);
  return open_placed(runtime, rooted, *placement);
}

Writer::Writer(const std::filesystem::path& directory, const WriterOptions& options)
    : Writer(default_runtime(), directory, options) {}

Writer::Writer(const Runtime& runtime, const std::filesystem::path& directory,
               const WriterOptions& options)
    : Writer(detail::open_in_life(runtime, directory, options, nullptr)) {}

Status Writer::open(const std::filesystem::path& directory, const WriterOptions& options) {
  return detail::status_of([&] { *this = Writer(directory, options); });
}

Status Writer::open(const Runtime& runtime, const std::filesystem::path& directory,
                    const WriterOptions& options) {
  return detail::status_of([&] { *this = Writer(runtime, directory, options); });
}

void Writer::set_step(std::int64_t step) const noexcept {
  if (detail::Worker* const worker = detail::worker_of(head_.get())) {
    worker->step.set(step);
    return;
  }
  for (auto* state = static_cast<WriterState*>(head_.get()); state != nullptr;
       state = detail::successor_of(*state)) {
    if (state->system_interval.load(std::memory_order_relaxed) != 0 && state->step.get() != step) {
      state->step_changed_at.store(detail::unix_seconds(), std::memory_order_relaxed);
    }
    state->step.set(step);
  }
}

std::optional<std::int64_t> Writer::step() const noexcept {
  const detail::Worker* const worker = detail::worker_of(head_.get());
  if (const auto own = worker != nullptr ? worker->own_step() : std::nullopt) {
    return own;
  }
  return head_ ? state_of(*head_).step.get() : std::nullopt;
}

void Writer::monitor_system(std::chrono::duration<double> interval) const {
  require(interval.count() >= 0.01 && std::isfinite(interval.count()),
          "the interval of monitor_system must be at least 10 ms, and finite");
  if (WriterState* const state = detail::open_state(head_.get())) {
    state->system_interval.store(interval.count(), std::memory_order_relaxed);
    state->request(detail::Request::monitor);
  }
}

void Writer::prepare_thread() const {
  if (WriterState* const state = detail::open_state(head_.get())) {
    detail::ThreadState::prepare(*state);
  }
}

bool Writer::should_record(const Step& step) const {
  WriterState* state = head_ ? &state_of(*head_) : nullptr;
  while (state != nullptr && state->closed.load(std::memory_order_relaxed) &&
         (state->succession == nullptr || !detail::succession_of(*state)->pending())) {
    state = detail::successor_of(*state);
  }
  return state != nullptr && detail::rules_agree(*head_, *state, step);
}

Status Writer::flush() const { return await(head_.get(), {Goal::flush}); }

Status Writer::sync() const { return await(head_.get(), {Goal::sync}); }

Status Writer::flush(std::chrono::duration<double> timeout) const {
  return await(head_.get(), {.goal = Goal::flush, .deadline = deadline_after(timeout)});
}

Status Writer::sync(std::chrono::duration<double> timeout) const {
  return await(head_.get(), {.goal = Goal::sync, .deadline = deadline_after(timeout)});
}

Status Writer::resume_from(std::int64_t step) const {
  if (head_ && detail::open_state(head_.get()) == nullptr) {
    return {std::make_error_code(std::errc::bad_file_descriptor),
            "cannot resume " + detail::quote_path(directory().native()) + ": its writer is closed"};
  }
  return await(head_.get(), {Goal::resume, step});
}

void Writer::request_flush() const noexcept {
  if (WriterState* const state = current_state(head_.get());
      state != nullptr && !detail::on_runtime_thread()) {
    state->request(detail::Request::flush);
  }
}

Status Writer::close() const { return head_ ? detail::close_writer(state_of(*head_)) : Status(); }

Status Writer::close(std::chrono::duration<double> timeout) const {
  const double deadline = deadline_after(timeout);
  return head_ ? detail::close_writer(state_of(*head_), deadline) : Status();
}

Stats Writer::stats() const {
  const WriterState* const state = current_state(head_.get());
  return state != nullptr ? state->stats_of_life() : Stats();
}

void Writer::mark_failed(std::string_view why) const {
  if (WriterState* const state = current_state(head_.get())) {
    state->life->failure.note(why);
  }
}

std::vector<SeriesInfo> Writer::series() const {
  std::vector<SeriesInfo> infos;
  WriterState* const state = current_state(head_.get());
  if (state == nullptr) {
    return infos;
  }
  await(state, {Goal::encode});
  auto skipped = state->counters.skipped(state->series.size());
  std::vector<const detail::Series*> all(skipped.size());
  for (std::size_t id = 0; id < all.size(); ++id) {
    all[id] = &state->series.at(id);
    if (all[id]->row) {
      for (const detail::Series* const member : all[id]->row->series) {
        skipped[member->id()] += skipped[id];
      }
    }
  }
  for (std::size_t id = 0; id < skipped.size(); ++id) {
    const detail::Series& series = *all[id];
    if (!is_placeholder(series.tag) && !series.row) {
      infos.push_back(
          {series.tag, series.kind, series.recorded.get(), skipped[id], series.non_finite.get()});
    }
  }
  return infos;
}

std::filesystem::path Writer::directory() const {
  if (const WriterState* const state = current_state(head_.get())) {
    return state->directory->path();
  }
  return head_ ? state_of(*head_).directory->path() : std::filesystem::path();
}

}  // namespace ringscribe
