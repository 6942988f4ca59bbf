#include "machine/gpus.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>

namespace ringscribe::detail {
namespace {

/// Whether the library has the function, and that succeeds. Both libraries return 0 then.
template <class... Arguments>
bool succeeds(void* library, const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(
      library != nullptr ? ::dlsym(library, name) : nullptr);
  return function != nullptr && function(arguments...) == 0;
}

using DriverText = std::array<char, 96>;
constexpr unsigned driver_text_size = 95;

}  // namespace

// The library is never unloaded, since the program may be using it too.
Gpus::Gpus() : library_(::dlopen("libnvidia-ml.so.1", RTLD_LAZY)) {
  if (!succeeds(library_, "nvmlInit_v2")) {
    library_ = nullptr;
  }
  unsigned count = 0;
  succeeds(library_, "nvmlDeviceGetCount_v2", &count);
  for (unsigned index = 0; index < count; ++index) {
    if (void* device = nullptr;
        succeeds(library_, "nvmlDeviceGetHandleByIndex_v2", index, &device)) {
      devices_.push_back(device);
    }
  }
}

Gpus::~Gpus() { succeeds(library_, "nvmlShutdown"); }

std::string Gpus::names() const {
  std::map<std::string, int> counts;
  for (void* const device : devices_) {
    if (DriverText name{};
        succeeds(library_, "nvmlDeviceGetName", device, name.data(), driver_text_size)) {
      ++counts[name.data()];
    }
  }
  std::string text;
  for (const auto& [name, count] : counts) {
    text += (text.empty() ? "" : ", ") + std::to_string(count) + " x " + name;
  }
  return text;
}

std::string Gpus::driver() const {
  DriverText version{};
  succeeds(library_, "nvmlSystemGetDriverVersion", version.data(), driver_text_size);
  return version.data();
}

void Gpus::use(void* device) {
  if (std::ranges::find(used_, device) == used_.end()) {
    used_.push_back(device);
  }
}

/// In a container, NVML gives the host's ids of processes. CUDA itself knows where this one has a
/// context. It is neither loaded nor started here, since that would break a later fork.
void Gpus::find_used_by_cuda() {
  void* const cuda = ::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  int count = 0;
  succeeds(cuda, "cuDeviceGetCount", &count);
  for (int index = 0; index < count; ++index) {
    int handle = 0;
    unsigned flags = 0;
    int active = 0;
    DriverText address{};
    if (void* device = nullptr;
        succeeds(cuda, "cuDeviceGet", &handle, index) &&
        succeeds(cuda, "cuDevicePrimaryCtxGetState", handle, &flags, &active) && active != 0 &&
        succeeds(cuda, "cuDeviceGetPCIBusId", address.data(), int{driver_text_size}, handle) &&
        succeeds(library_, "nvmlDeviceGetHandleByPciBusId_v2", address.data(), &device)) {
      use(device);
    }
  }
  if (cuda != nullptr) {
    ::dlclose(cuda);
  }
}

void Gpus::find_used(std::span<const int> processes) {
  struct Process {
    int id;
    std::uint64_t bytes;
    std::array<unsigned, 2> instances;
  };
  find_used_by_cuda();
  for (void* const device : devices_) {
    std::array<Process, 256> running{};
    const auto runs_ours = [&](const char* function) {
      unsigned count = running.size();
      return succeeds(library_, function, device, &count, running.data()) &&
             std::ranges::any_of(running, [processes](const Process& one) {
               return std::ranges::find(processes, one.id) != processes.end();
             });
    };
    if (std::ranges::find(used_, device) == used_.end() &&
        (runs_ours("nvmlDeviceGetComputeRunningProcesses_v3") ||
         runs_ours("nvmlDeviceGetComputeRunningProcesses_v2"))) {
      use(device);
    }
  }
}

void Gpus::read_one(void* device, const std::string& prefix, Readings& out) const {
  const auto ask = [&](const char* function, auto... which) {
    std::array<unsigned, 2> value{};
    return succeeds(library_, function, device, which..., value.data()) ? Number(value[0])
                                                                        : std::nullopt;
  };
  out.add(prefix + "load_percent", ask("nvmlDeviceGetUtilizationRates"));
  out.add(prefix + "power_watts", times(ask("nvmlDeviceGetPowerUsage"), 1e-3));
  out.add(prefix + "temperature_celsius", ask("nvmlDeviceGetTemperature", 0));
  out.add(prefix + "clock_mhz", ask("nvmlDeviceGetClockInfo", 1));
  out.add(prefix + "memory_clock_mhz", ask("nvmlDeviceGetClockInfo", 2));
  // The total, what is free, and what is used.
  if (std::array<std::uint64_t, 3> bytes{};
      succeeds(library_, "nvmlDeviceGetMemoryInfo", device, bytes.data())) {
    out.add(prefix + "memory_limit_bytes", static_cast<double>(bytes[0]));
    out.add(prefix + "memory_bytes", static_cast<double>(bytes[2]));
  }
  if (std::uint64_t reasons = 0;
      succeeds(library_, "nvmlDeviceGetCurrentClocksEventReasons", device, &reasons) ||
      succeeds(library_, "nvmlDeviceGetCurrentClocksThrottleReasons", device, &reasons)) {
    for (const auto& [name, bits] :
         {std::pair("throttled_by_power", 0x84U), std::pair("throttled_by_heat", 0x60U),
          std::pair("throttled_by_hardware", 0x08U)}) {
      out.add(prefix + name, (reasons & bits) != 0 ? 1 : 0);
    }
  }
}

void Gpus::read(std::span<const int> processes, Readings& out) {
  if (used_.size() < devices_.size()) {
    find_used(processes);
  }
  for (std::size_t index = 0; index < used_.size(); ++index) {
    read_one(used_[index], "gpu" + std::to_string(index) + '/', out);
  }
}

}  // namespace ringscribe::detail
