#include "route/system_monitor.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <memory>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "layout/run_index.hpp"
#include "machine/family.hpp"
#include "machine/gpus.hpp"
#include "machine/host.hpp"
#include "os/machine_claim.hpp"
#include "storage/run_directory.hpp"

namespace ringscribe::detail {
namespace {

/// How many samples may wait for a store to say when the run began. That is an hour's, by default.
constexpr std::size_t most_waiting = 15'000;
/// A life of fewer seconds may end before a sound store has answered.
constexpr double shortest_outage = 10;

/// When the first life in a directory began, or `never`.
double first_time_in(FileSystem& files, const std::filesystem::path& directory) {
  try {
    RunIndex index(files, directory, "");
    index.refresh();
    const auto place =
        index.segments().empty() ? std::nullopt : index.segments().begin()->second.head.place;
    // That is what the first life itself counted from, and a little before its file.
    const double time = place && place->opened > 0 ? place->opened : index.began();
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

SystemMonitor::SystemMonitor(WriterState& writer, Router& router, const RunUpload* upload,
                             const Services& services)
    : writer_(writer),
      router_(router),
      awaited_(upload),
      origin_{std::numeric_limits<std::uint32_t>::max(),
              services.executor.loop->labels().add({"system"})},
      beat_(services.strand, [this] { ask(); }),
      arrivals_(services.strand, [this] { take_samples(); }) {
  count_from(std::min({first_time_in(services.files, writer.directory->path()),
                       writer.run.empty() ? never : first_time_in(services.files, writer.run),
                       writer.life->opened, unix_seconds()}));
  start_samplers();
}

void SystemMonitor::count_from(double first) {
  const ClockSample now = sample_clocks();
  first_ = std::min(first_, first);
  began_ = now.steady - (now.wall - first_);
  // An earlier life may have had this second, and its point must stay.
  if (first_ < writer_.life->opened && !writer_.place.has_rank()) {
    logs_from_ = began_ + std::ceil(writer_.life->opened - first_);
  }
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
  take_samples();  // In case every source hangs.
  std::ranges::for_each(samplers_, &Sampler::ask);
  const ClockSample now = sample_clocks();
  sample_progress(now);
  beat_.at(next_beat_after(now.steady));
}

void SystemMonitor::sample_progress(const ClockSample& now) {
  const std::optional<std::int64_t> set = writer_.step.get();
  const std::optional<Value> latest =
      set ? Value{*set, writer_.step_changed_at.load(std::memory_order_relaxed), 0, 0}
          : router_.leading_value();
  const double looked = std::exchange(looked_at_, now.steady);
  if (!latest) {
    return;
  }
  const std::int64_t step = latest->position;
  const std::optional<std::int64_t> before = std::exchange(step_, step);
  if (before != step) {
    // The time of the look would round a slow step to whole intervals. A caller may give any time.
    const double given = now.steady - (now.wall - latest->time);
    const double began = given >= looked - interval_ && given <= now.steady ? given : now.steady;
    const double seconds = began - std::exchange(step_began_, began);
    if (before && step > *before && seconds > 0) {
      seconds_per_step_ = seconds / (static_cast<double>(step) - static_cast<double>(*before));
    }
  }
  auto& values = samples_.emplace_back(Sampler::Sample{now, {}}).values;
  values.emplace_back("step", static_cast<double>(step));
  if (before && step >= *before) {
    // A step that has not ended has lasted at least this long.
    values.emplace_back("seconds_per_step",
                        std::max(seconds_per_step_, step == before ? now.steady - step_began_ : 0));
  }
}

void SystemMonitor::take_samples() {
  if (stopped_) {
    return;
  }
  for (Sampler& sampler : samplers_) {
    std::ranges::move(sampler.take(), std::back_inserter(samples_));
  }
  // Seconds that were counted from 0 again would replace those of the lives in the store.
  if (const auto since = awaited_ != nullptr ? awaited_->stored_since() : std::nullopt) {
    count_from(*since);
    awaited_ = nullptr;
  }
  if (awaited_ == nullptr || samples_.size() >= most_waiting) {
    log_samples();
  }
}

void SystemMonitor::log_samples() {
  for (const Sampler::Sample& sample : std::exchange(samples_, {})) {
    for (const auto& [name, value] : sample.values) {
      if (const Series* const series = series_of(name);
          series != nullptr && sample.when.steady >= logs_from_) {
        const auto second = static_cast<std::int64_t>(sample.when.steady - began_);
        router_.add_sample(*series, {second, sample.when.wall, value, 1}, origin_);
      }
    }
  }
}

const Series* SystemMonitor::series_of(const std::string& name) {
  const auto [found, is_new] = series_.try_emplace(name);
  try {
    if (is_new) {
      const TagOptions options{
          .reduce = Reduce::mean, .spread = writer_.place.has_rank(), .of_system = true};
      found->second =
          &writer_.series.declare(std::string(system_prefix) + name, Kind::scalar, options);
    }
  } catch (const std::logic_error&) {  // NOLINT(bugprone-empty-catch): the program has that tag
  }
  return found->second;
}

void SystemMonitor::stop() {
  take_samples();
  if (!std::exchange(stopped_, true) && unix_seconds() >= writer_.life->opened + shortest_outage) {
    log_samples();
  }
  beat_.at(never);
  std::ranges::for_each(samplers_, &Sampler::stop);
}

}  // namespace ringscribe::detail
