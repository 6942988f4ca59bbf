#include "ringscribe/training/loss_monitor.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <memory>
#include <utility>

#include "base/escape.hpp"
#include "enqueue/admit.hpp"
#include "enqueue/payload.hpp"
#include "os/process.hpp"
#include "storage/run_directory.hpp"

namespace ringscribe {
namespace {

/// Absolute, or empty if the options ask for no file.
std::filesystem::path log_path(const std::filesystem::path& run,
                               const LossMonitorOptions& options) {
  const bool stamped = options.timestamp || !options.stamp.empty();
  if (options.file.empty() && !stamped && options.header.empty()) {
    return {};
  }
  std::filesystem::path path = run / (options.file.empty() ? "logs.txt" : options.file);
  if (stamped) {
    const std::string stamp = options.stamp.empty() ? detail::local_time_stamp()
                                                    : detail::escape_file_name(options.stamp);
    path.replace_filename(stamp + '.' + path.filename().native());
  }
  return path;
}

std::string loss_line(std::int64_t epoch, std::int64_t step, double loss) {
  std::array<char, 320> digits{};  // Enough for the greatest double. No locale applies.
  char* const end =
      std::to_chars(digits.begin(), digits.end(), std::isnan(loss) ? std::abs(loss) : loss,
                    std::chars_format::fixed, 6)
          .ptr;
  return "epoch: " + std::to_string(epoch) + " step: " + std::to_string(step) + ", loss is " +
         std::string(digits.data(), end);
}

}  // namespace

LossMonitor::LossMonitor(Writer writer, LossMonitorOptions options)
    : writer_(std::move(writer)), options_(std::move(options)) {
  if (options_.every_n_steps < 0) {
    throw std::invalid_argument(
        "ringscribe: a loss monitor's every_n_steps must be 0 or more, not " +
        std::to_string(options_.every_n_steps));
  }
  options_.file = writer_.enabled() ? log_path(writer_.directory(), options_) : "";
  if (!options_.file.empty()) {
    const auto files = detail::local_file_system();
    files->create_directories(options_.file.parent_path());
    const std::string& header = options_.header;
    files->append(options_.file)
        ->write(header.empty() || header.ends_with('\n') ? header : header + '\n');
  }
}

void LossMonitor::begin_epoch() noexcept { resume(epoch_ + 1, 0, global_step_); }

void LossMonitor::resume(std::int64_t epoch, std::int64_t step_in_epoch,
                         std::int64_t global_step) noexcept {
  epoch_ = epoch;
  step_in_epoch_ = step_in_epoch;
  global_step_ = global_step;
}

double LossMonitor::step(std::span<const Metric> outputs) {
  if (outputs.empty()) {
    throw std::invalid_argument("ringscribe: a loss monitor needs at least one output");
  }
  return step(outputs.front());
}

double LossMonitor::step(const Metric& loss) {
  resume(std::max<std::int64_t>(epoch_, 1), step_in_epoch_ + 1, global_step_ + 1);
  const double value = loss.value();
  if (!options_.tag.empty()) {
    writer_.scalar(options_.tag, value, global_step_);
  }
  if (options_.every_n_steps != 0 && global_step_ % options_.every_n_steps == 0) {
    print(value);
  }
  if (!std::isfinite(value)) {
    writer_.flush();
    throw NonFiniteLoss("ringscribe: " + loss_line(epoch_, step_in_epoch_, value) +
                        ", so training cannot go on");
  }
  return value;
}

void LossMonitor::print(double loss) {
  const auto call = detail::admit_unscoped(detail::WriterAccess::head(writer_), "__loss_monitor__",
                                           Kind::log, global_step_);
  if (!call) {
    return;
  }
  options_.file = detail::state_of(call).directory->follow(options_.file);
  detail::enqueue_payload(call, {},
                          [epoch = epoch_, step = step_in_epoch_, loss, console = options_.console,
                           file = options_.file](detail::Encoding& job) {
                            job.line = std::make_unique<detail::LogLine>(detail::LogLine{
                                loss_line(epoch, step, loss) + '\n', console, file});
                          });
}

}  // namespace ringscribe
