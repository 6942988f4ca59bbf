#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "ringscribe/detail/export.hpp"
#include "ringscribe/training/metric.hpp"
#include "ringscribe/writer.hpp"

namespace ringscribe {

enum class Stage : std::uint8_t { train, validation, test, predict };

/// Follows a training loop through its stages, keeps its global step, and names its metrics by
/// stage. For one thread. The calls that end or name something, and `begin_batch`, throw
/// `std::logic_error` when no stage is open.
class RINGSCRIBE_API StageLogger {
 public:
  explicit StageLogger(Writer writer) noexcept : writer_(std::move(writer)) {}
  explicit StageLogger(const std::filesystem::path& directory, const WriterOptions& options = {})
      : writer_(directory, options) {}

  /// Opens a stage, inside any that is open.
  void begin(Stage stage) { stages_.push_back(stage); }
  /// Logs the metrics under the innermost stage, and closes it.
  void end(const NamedList<Metric>& metrics = {});

  /// Advances the step, if the stage is the outermost.
  void begin_batch();
  /// Logs the metrics, if the stage is the outermost.
  void end_batch(const NamedList<Metric>& metrics) const;
  void end_epoch(const NamedList<Metric>& metrics) const;

  /// `Writer::embedding`, by default at the global step.
  bool embedding(std::string_view tag, const Embedding& embedding) const {
    return writer_.embedding(tag, embedding, step_);
  }
  bool embedding(std::string_view tag, const Embedding& embedding, const Step& step) const {
    return writer_.embedding(tag, embedding, step);
  }

  /// `name` with the innermost stage's prefix, unless it has it.
  [[nodiscard]] std::string tag(std::string_view name) const;

  /// The batches begun so far.
  [[nodiscard]] std::int64_t step() const noexcept { return step_; }
  /// To resume, set what `step()` was at the checkpoint.
  void set_step(std::int64_t step) noexcept { step_ = step; }
  void set_step(std::floating_point auto step) = delete;

  [[nodiscard]] const Writer& writer() const noexcept { return writer_; }

 private:
  /// The number of open stages. Throws if there is none.
  [[nodiscard]] std::size_t depth() const;
  void log(const NamedList<Metric>& metrics) const;

  Writer writer_;
  std::vector<Stage> stages_;
  std::int64_t step_ = 0;
};

}  // namespace ringscribe
