#include "route/system_monitor.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <stdexcept>
#include <system_error>

#include "layout/run_index.hpp"
#include "machine/family.hpp"
#include "machine/gpus.hpp"
#include "machine/host.hpp"
#include "os/machine_claim.hpp"
#include "storage/run_directory.hpp"

namespace ringscribe::detail {
namespace {

/// When the first file of a directory began, or `never`.
double first_time_in(FileSystem& files, const std::filesystem::path& directory) {
  try {
    RunIndex index(files, directory, "");
    index.refresh();
    const double time =
        index.segments().empty() ? 0 : index.segments().begin()->second.head.wall_time;
    return time > 0 ? time : never;
  } catch (const std::system_error&) {
    return never;
  }
}

/// Of a job's processes, only one on each machine reads it.
Sampler::Source once_per_machine(const std::string& job, Sampler::Source source) {
  if (job.empty()) {
    return source;
  }
  return [claim = std::make_shared<MachineClaim>(job), source = std::move(source)](Readings& out) {
    return !claim->has_it() || source(out);
  };
}

}  // namespace

SystemMonitor::SystemMonitor(WriterState& writer, Router& router, const Services& services)
    : writer_(writer),
      router_(router),
      origin_{std::numeric_limits<std::uint32_t>::max(),
              services.executor.loop->labels().add({"system"})},
      beat_(services.strand, [this] { ask(); }),
      arrivals_(services.strand, [this] { take_samples(); }) {
  const ClockSample now = sample_clocks();
  const double first =
      std::min({first_time_in(services.files, writer.directory->path()),
                writer.run.empty() ? never : first_time_in(services.files, writer.run),
                writer.life->opened, now.wall});
  began_ = now.steady - (now.wall - first);
  // An earlier life may have had this second, and its point must stay.
  if (first < writer.life->opened && !writer.place.has_rank()) {
    logs_from_ = began_ + std::ceil(writer.life->opened - first);
  }
  start_samplers();
}

void SystemMonitor::start_samplers() {
  const auto start = [this](Sampler::Source source) {
    samplers_.emplace_back(std::move(source), arrivals_.trigger());
  };
  const std::filesystem::path directory = writer_.directory->path();
  const std::string job =
      !writer_.place.has_rank() ? "" : (writer_.run.empty() ? directory : writer_.run).native();
  start([family = Family(), host = once_per_machine(job, [](Readings& out) {
                              read_host("/", out);
                              return true;
                            })](Readings& out) mutable {
    family.read(out);
    read_cgroup("/", out);
    return host(out);
  });
  start(once_per_machine(job.empty() ? job : job + "\nspace", [directory](Readings& out) {
    std::error_code error;
    const auto bytes = static_cast<double>(space(directory, error).available);
    out.add("machine/free_disk_bytes", error ? std::nullopt : Number(bytes));
    return true;
  }));
  start([family = Family(), gpus = std::shared_ptr<Gpus>()](Readings& out) mutable {
    gpus = gpus ? gpus : std::make_shared<Gpus>();
    if (gpus->any()) {
      gpus->read(family.members(), out);
    }
    return gpus->any();
  });
}

void SystemMonitor::sample_every(double seconds) {
  interval_ = seconds;
  // A rate over a sliver of an interval would be noise.
  const double now = steady_seconds();
  beat_.at(next_beat_after(now) - now < interval_ / 4 ? next_beat_after(now) : now);
}

/// Just after a multiple of the interval, so that the ranks of a job sample together.
double SystemMonitor::next_beat_after(double now) const {
  return began_ + ((std::floor((now - began_) / interval_) + 1) * interval_) + 0.001;
}

void SystemMonitor::ask() {
  if (stopped_) {
    return;
  }
  std::ranges::for_each(samplers_, &Sampler::ask);
  const ClockSample now = sample_clocks();
  log_progress(now);
  beat_.at(next_beat_after(now.steady));
}

void SystemMonitor::log_progress(const ClockSample& now) {
  const std::optional<std::int64_t> set = writer_.step.get();
  const std::optional<std::int64_t> step = set ? set : router_.leading_step();
  if (!step) {
    return;
  }
  log("step", static_cast<double>(*step), now);
  const double seconds = now.steady - step_seen_;
  if (step_ && *step > *step_) {
    seconds_per_step_ = seconds / (static_cast<double>(*step) - static_cast<double>(*step_));
  }
  if (step_ && *step >= *step_) {
    // A step that has not ended has lasted at least this long.
    log("seconds_per_step", std::max(seconds_per_step_, step == step_ ? seconds : 0), now);
  }
  step_seen_ = std::exchange(step_, step) != step ? now.steady : step_seen_;
}

void SystemMonitor::take_samples() {
  for (Sampler& sampler : samplers_) {
    for (const Sampler::Sample& sample : sampler.take()) {
      for (const auto& [name, value] : sample.values) {
        log(name, value, sample.when);
      }
    }
  }
}

void SystemMonitor::log(const std::string& name, double value, const ClockSample& when) {
  if (stopped_ || when.steady < logs_from_) {
    return;
  }
  try {
    const TagOptions options{
        .reduce = Reduce::mean, .spread = writer_.place.has_rank(), .of_system = true};
    const Series& series =
        writer_.series.declare(std::string(system_prefix) + name, Kind::scalar, options);
    router_.add_sample(
        series, {static_cast<std::int64_t>(when.steady - began_), when.wall, value, 1}, origin_);
  } catch (const std::logic_error&) {  // NOLINT(bugprone-empty-catch): the program has that tag
  }
}

void SystemMonitor::stop() {
  take_samples();
  stopped_ = true;
  beat_.at(never);
  std::ranges::for_each(samplers_, &Sampler::stop);
}

}  // namespace ringscribe::detail
