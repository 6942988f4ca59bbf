#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <span>
#include <stdexcept>
#include <string>

#include "ringscribe/detail/export.hpp"
#include "ringscribe/training/metric.hpp"
#include "ringscribe/writer.hpp"

namespace ringscribe {

struct LossMonitorOptions {
  /// Prints at every global step that is a multiple of this. 0 is never.
  std::int64_t every_n_steps = 1;
  bool console = true;
  /// A text file that the lines are appended to, relative to the run directory. Empty is none,
  /// unless a stamp or a header is asked for: then it is `logs.txt`.
  std::filesystem::path file = {};
  /// Puts `YYYYmmdd_HHMMSS.` before the file's name.
  bool timestamp = false;
  /// Puts this and a dot there instead.
  std::string stamp = {};
  /// Written to the file before the lines.
  std::string header = {};
  /// If not empty, every step's loss is also a scalar with this tag.
  std::string tag = {};
};

/// Thrown by `LossMonitor::step`, with the epoch and the step in its message.
class RINGSCRIBE_API NonFiniteLoss : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Prints `epoch: E step: S, loss is 0.123456`, and stops a run whose loss is no longer finite. The
/// writer's runtime does the printing, so a disabled writer prints nothing. For one thread.
class RINGSCRIBE_API LossMonitor {
 public:
  /// Throws `std::invalid_argument` for a bad option, and `std::system_error` for a bad file.
  explicit LossMonitor(Writer writer, LossMonitorOptions options = {});

  /// Begins the next epoch. The first is 1, and begins by itself.
  void begin_epoch() noexcept;
  /// Goes on after the given epoch, step of that epoch and global step.
  void resume(std::int64_t epoch, std::int64_t step_in_epoch, std::int64_t global_step) noexcept;

  /// Counts a step, and returns its loss. If that is NaN or infinite, it flushes the writer and
  /// throws `NonFiniteLoss`, whatever `every_n_steps` and the rules say.
  double step(const Metric& loss);
  /// The same for a model's outputs, of which the first is the loss.
  double step(std::span<const Metric> outputs);
  double step(std::initializer_list<Metric> outputs) {
    return step(std::span(outputs.begin(), outputs.size()));
  }

  /// The text file's full path. Empty if there is none.
  [[nodiscard]] const std::filesystem::path& file() const noexcept { return options_.file; }

 private:
  void print(double loss);

  Writer writer_;
  LossMonitorOptions options_;
  std::int64_t epoch_ = 0;
  std::int64_t step_in_epoch_ = 0;
  std::int64_t global_step_ = 0;
};

}  // namespace ringscribe
