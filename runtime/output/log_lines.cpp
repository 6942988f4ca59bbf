#include "output/log_lines.hpp"

#include <memory>
#include <system_error>
#include <utility>

#include "base/utf8.hpp"

namespace ringscribe::detail {
namespace {

constexpr std::size_t most_line_bytes = std::size_t{16} << 20;

/// Returns where the file is now.
std::filesystem::path append_lines(FileSystem& files, RunDirectory& run,
                                   const std::filesystem::path& file, std::string_view lines) {
  if (run.contains(file)) {
    run.hold();
  }
  auto path = run.follow(file);
  if (!files.info(path)) {
    files.create_directories(path.parent_path());
  }
  const auto log = files.append(path);
  log->write(lines);
  log->close();
  return path;
}

}  // namespace

LogLines::LogLines(RunFiles& run_files, Reporter& reporter, const Services& services)
    : run_files_(run_files),
      reporter_(reporter),
      files_(services.files),
      console_(*services.executor.console),
      batches_(services.disk, [this] { return take_batch(); }),
      console_timer_(services.strand, [this] { release_printed(); }) {}

void LogLines::after_console(std::function<void()> then) {
  console_waits_.emplace_back(console_end_, std::move(then));
  if (!console_.has_reached(console_end_)) {
    console_.on_reaching(console_end_, console_timer_.trigger());
  }
  release_printed();
}

void LogLines::release_printed() {
  constexpr double seconds_to_a_stall = 1;
  const double stalls_at = console_.progressed() + seconds_to_a_stall;
  while (!console_waits_.empty() &&
         (console_.has_reached(console_waits_.front().first) || steady_seconds() >= stalls_at)) {
    const auto then = std::move(console_waits_.front().second);
    console_waits_.pop_front();
    then();
  }
  console_timer_.at(console_waits_.empty() ? never : stalls_at);
}

void LogLines::add(const LogLine& line) {
  if (line.console) {
    if (console_.print(line.text)) {
      console_end_ = console_.end();
    } else if (!std::exchange(warned_of_console_, true)) {
      reporter_.warn(
          "nobody reads stdout, so a loss monitor's lines are left out until it is read");
    }
  }
  if (line.file.empty()) {
    run_files_.on_written(1);
  } else if (bytes_ + line.text.size() > most_line_bytes) {
    run_files_.on_failed(1, std::system_error(std::make_error_code(std::errc::no_buffer_space),
                                              "lines come faster than " +
                                                  quote_path(line.file.native()) + " takes them"));
  } else {
    Text& text = pending_[line.file];
    text.lines += line.text;
    ++text.calls;
    bytes_ += line.text.size();
    batches_.request();
  }
}

BatchQueue::Batch LogLines::take_batch() {
  struct Work {
    std::map<std::filesystem::path, Text> unwritten;
    std::size_t bytes = 0;
    std::uint64_t written = 0;
    std::vector<std::filesystem::path> changed = {};
  };
  const auto work = std::make_shared<Work>(Work{std::exchange(pending_, {}), bytes_});
  const auto write = [work, &files = files_, &run = run_files_.directory()] {
    // One file that fails must not keep the others from their lines.
    std::exception_ptr failure;
    for (auto& [file, text] : work->unwritten) {
      try {
        const auto path = append_lines(files, run, file, text.lines);
        work->changed.insert(work->changed.end(), {path, path.parent_path()});
        work->written += std::exchange(text.calls, 0);
      } catch (const std::exception&) {
        failure = std::current_exception();
      }
    }
    if (failure) {
      std::rethrow_exception(failure);
    }
  };
  return {write, [this, work](const std::exception* error) {
            bytes_ -= work->bytes;
            run_files_.note_changed(work->changed);
            run_files_.on_written(work->written);
            if (error != nullptr) {
              std::uint64_t lost = 0;
              for (const auto& [file, text] : work->unwritten) {
                lost += text.calls;
              }
              run_files_.on_failed(lost, *error);
            }
          }};
}

}  // namespace ringscribe::detail
