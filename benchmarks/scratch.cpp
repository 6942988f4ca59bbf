#include "scratch.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <string>

#include "os/file_system.hpp"
#include "ringscribe/reader.hpp"

namespace ringscribe::bench {

std::int64_t Scratch::count_events() const {
  std::int64_t events = 0;
  Reader reader(path());
  while (const Event* const event = reader.next()) {
    events += event->values.empty() ? 0 : 1;
  }
  return events;
}

std::int64_t Scratch::count_values() const {
  std::size_t values = 0;
  Reader reader(path());
  while (const Event* const event = reader.next()) {
    values += event->values.size();
  }
  return static_cast<std::int64_t>(values);
}

std::uintmax_t Scratch::count_bytes() const {
  std::uintmax_t bytes = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(path())) {
    bytes += entry.is_regular_file() ? entry.file_size() : 0;
  }
  return bytes;
}

double seconds_to_write(std::uintmax_t bytes) {
  const std::string buffer(std::size_t{1} << 20, 'x');
  double seconds = 0;
  for (int round = 0; round < 2; ++round) {
    const Scratch scratch;
    seconds = seconds_of([&] {
      const auto file = detail::FileSystem().create(scratch.path() / "bytes");
      for (std::uintmax_t done = 0; done < bytes; done += buffer.size()) {
        file->write(std::string_view(buffer).substr(0, bytes - done));
      }
      file->close();
    });
    expect_count(static_cast<std::int64_t>(scratch.count_bytes()),
                 static_cast<std::int64_t>(bytes));
  }
  return seconds;
}

std::int64_t Scratch::count_lines() const {
  std::int64_t lines = 0;
  for (const auto& entry : std::filesystem::directory_iterator(path())) {
    std::ifstream file(entry.path());
    lines += std::count(std::istreambuf_iterator(file), {}, '\n');
  }
  return lines;
}

void expect_count(std::int64_t found, std::int64_t expected) {
  if (found != expected) {
    throw std::runtime_error("logged " + std::to_string(expected) + " but read back " +
                             std::to_string(found));
  }
}

Measurement::Measurement(const std::string& name, std::function<Figures()> measure,
                         int repetitions) noexcept {
  auto* const added = benchmark::RegisterBenchmark(
      name.c_str(), [measure = std::move(measure)](benchmark::State& state) {
        for ([[maybe_unused]] const auto iteration : state) {
          for (const auto& [figure, value] : measure()) {
            state.counters[figure] = value;
          }
        }
      });
  added->Iterations(1);
  if (repetitions != 0) {
    added->Repetitions(repetitions);
  }
}

Finished run_process(std::vector<std::string> command) {
  const Scratch scratch;
  const auto output = scratch.path() / "output";
  const auto peak = scratch.path() / "peak";
  // A child starts with its parent's peak. So a small program starts it, and measures it.
  command.insert(command.begin(), {"/usr/bin/time", "--format=%M", "--output", peak});
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions{};
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(), O_WRONLY | O_CREAT,
                                     0600);
  int status = -1;
  rusage usage{};
  Finished finished;
  finished.seconds = seconds_of([&] {
    if (pid_t child = 0;
        ::posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environ) == 0) {
      ::wait4(child, &status, 0, &usage);
    }
  });
  ::posix_spawn_file_actions_destroy(&actions);
  if (status != 0) {
    throw std::runtime_error(command[4] + " failed");
  }
  for (const timeval& time : {usage.ru_utime, usage.ru_stime}) {
    finished.processor_seconds +=
        static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_usec) / 1e6);
  }
  std::getline(std::ifstream(output), finished.output, '\0');
  std::ifstream(peak) >> finished.peak_megabytes;
  finished.peak_megabytes /= 1024;
  return finished;
}

}  // namespace ringscribe::bench
