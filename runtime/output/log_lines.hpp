#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include "enqueue/payload.hpp"
#include "output/run_files.hpp"
#include "output/services.hpp"
#include "report/reporter.hpp"
#include "threads/batch_queue.hpp"
#include "threads/timer.hpp"

namespace ringscribe::detail {

/// Takes one writer's lines of text to the console and to their files, off its strand. Only that
/// strand uses it.
class LogLines {
 public:
  LogLines(RunFiles& run_files, Reporter& reporter, const Services& services);

  /// Counts the line's call when its file has it, or at once if it has no file.
  void add(const LogLine& line);

  void after_files(std::function<void()> then) { batches_.after_all(std::move(then)); }
  /// Calls `then` once the lines so far are printed, or stdout has stalled.
  void after_console(std::function<void()> then);

 private:
  struct Text {
    std::string lines;
    std::uint64_t calls = 0;
  };

  BatchQueue::Batch take_batch();
  void release_printed();

  RunFiles& run_files_;
  Reporter& reporter_;
  FileSystem& files_;
  Console& console_;
  BatchQueue batches_;
  Timer console_timer_;
  /// Each with the place in the output that it waits for.
  std::deque<std::pair<std::uint64_t, std::function<void()>>> console_waits_;
  /// By file.
  std::map<std::filesystem::path, Text> pending_;
  /// Of the lines that wait, and of those that are being written.
  std::size_t bytes_ = 0;
  std::uint64_t console_end_ = 0;
  bool warned_of_console_ = false;
};

}  // namespace ringscribe::detail
