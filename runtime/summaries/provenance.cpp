#include "summaries/provenance.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>
#include <future>
#include <sstream>
#include <system_error>
#include <thread>

#include "enqueue/admit.hpp"
#include "enqueue/payload.hpp"
#include "format/events.hpp"
#include "machine/checkout.hpp"
#include "machine/gpus.hpp"
#include "machine/secrets.hpp"
#include "os/process.hpp"

namespace ringscribe {
namespace detail {
namespace {

/// No other variable is ever read. The first of those that is set is the job's id.
constexpr std::array job_variables{"SLURM_JOB_ID",   "SLURM_JOBID", "PBS_JOBID",
                                   "LSB_JOBID",      "JOB_ID",      "AWS_BATCH_JOB_ID",
                                   "CLOUD_ML_JOB_ID"};
constexpr std::array other_variables{
    "SLURM_ARRAY_JOB_ID", "SLURM_ARRAY_TASK_ID",  "SLURM_RESTART_COUNT", "TORCHELASTIC_RUN_ID",
    "WORLD_SIZE",         "CUDA_VISIBLE_DEVICES", "OMP_NUM_THREADS"};

/// Such as `2027-01-31T23:59:59.123Z`.
std::string utc_text(double unix_time) {
  const auto seconds = static_cast<std::time_t>(unix_time);
  std::tm parts{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%T.", ::gmtime_r(&seconds, &parts));
  const auto millis = static_cast<int>((unix_time - static_cast<double>(seconds)) * 1000);
  return text.data() + std::to_string(1000 + millis).substr(1) + 'Z';
}

/// On a thread of its own, so that a driver which hangs costs only the wait.
std::future<Facts> ask_for_gpus() {
  std::packaged_task task([] {
    const Gpus gpus;
    return Facts{{"gpus", gpus.names()}, {"gpu_driver", gpus.driver()}};
  });
  std::future<Facts> answer = task.get_future();
  try {
    const SignalsBlocked blocked;
    std::thread(std::move(task)).detach();
  } catch (const std::system_error&) {
    return {};
  }
  return answer;
}

Facts facts_of_machine(std::future<Facts> gpus) {
  utsname system{};
  ::uname(&system);
  const std::string processors = text_in("/proc/cpuinfo");
  const std::string_view model = line_after(line_after(processors, "model name"), ":");
  Facts facts{{"host", host_name()},
              {"system", std::string(system.sysname) + ' ' + system.release},
              {"cpu", model.empty() ? system.machine : std::string(model)},
              {"cores", std::to_string(usable_cores())}};
  if (gpus.valid() && gpus.wait_for(std::chrono::seconds(5)) == std::future_status::ready) {
    std::ranges::copy(gpus.get(), std::back_inserter(facts));
  }
  return facts;
}

Facts gather_facts(const Facts& more) {
  std::future<Facts> gpus = ask_for_gpus();
  std::error_code gone;
  const std::filesystem::path directory = std::filesystem::current_path(gone);
  Facts facts{{"directory", directory}};
  const auto add = [&facts](const Facts& others) {
    std::ranges::copy(others, std::back_inserter(facts));
  };
  add(gone ? Facts() : facts_of_checkout(directory));
  add(facts_of_machine(std::move(gpus)));
  const auto* const job = std::ranges::find_if(
      job_variables, [](const char* name) { return !environment_variable(name).empty(); });
  add({{"job_id", job != job_variables.end() ? environment_variable(*job) : ""}});
  for (const char* const name : other_variables) {
    facts.emplace_back(name, environment_variable(name));
  }
  facts.emplace_back("ringscribe", RINGSCRIBE_VERSION);
  for (const auto& [name, value] : more) {
    std::erase_if(facts, [&own = name](const auto& one) { return one.first == own; });
    facts.emplace_back(name, value);
  }
  std::erase_if(facts, [](const auto& one) { return one.second.empty(); });
  for (auto& [name, value] : facts) {
    const std::string masked = without_secrets((name + '=').append(value));
    value = masked.starts_with(name + '=') ? masked.substr(name.size() + 1) : "***";
  }
  return facts;
}

}  // namespace

bool record_provenance(const Writer& writer, const std::vector<std::string>& arguments,
                       const Facts& more) {
  const WriterState* const state = open_state(WriterAccess::head(writer));
  if (state == nullptr) {
    return false;
  }
  const std::string began = utc_text(state->life->opened);
  Facts facts = gather_facts(more);
  facts.insert(facts.begin(), {{"began", began}, {"command", command_without_secrets(arguments)}});
  // As hyperparameters are, it is no part of any curve.
  const Call call = admit_unscoped(WriterAccess::head(writer),
                                   std::string(provenance_prefix) + began, Kind::hparams, 0);
  return call && enqueue_payload(call, {}, [facts](Encoding& job) {
           set_provenance(add_value(job.event, job.tag), facts);
         });
}

}  // namespace detail

bool Writer::provenance(const std::vector<std::pair<std::string, std::string>>& more) const {
  std::vector<std::string> arguments;
  std::istringstream line(detail::text_in("/proc/self/cmdline"));
  for (std::string argument; std::getline(line, argument, '\0');) {
    arguments.push_back(argument);
  }
  return detail::record_provenance(*this, arguments, more);
}

}  // namespace ringscribe
