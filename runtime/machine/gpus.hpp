#pragma once

#include <span>
#include <string>
#include <vector>

#include "machine/readings.hpp"

namespace ringscribe::detail {

/// NVIDIA's GPUs, through NVML, which is loaded when this is made. Any call may hang with the
/// driver.
class Gpus {
 public:
  Gpus();
  ~Gpus();
  Gpus(const Gpus&) = delete;
  Gpus& operator=(const Gpus&) = delete;

  [[nodiscard]] bool any() const noexcept { return !devices_.empty(); }
  /// Such as `8 x NVIDIA H100`, and the driver's version. Empty if there is none.
  [[nodiscard]] std::string names() const;
  [[nodiscard]] std::string driver() const;
  /// Reads those that the processes have used, as `gpu0` and so on in the order of first use.
  void read(std::span<const int> processes, Readings& out);

 private:
  void find_used(std::span<const int> processes);
  void find_used_by_cuda();
  void use(void* device);
  void read_one(void* device, const std::string& prefix, Readings& out) const;

  void* library_;
  std::vector<void*> devices_;
  std::vector<void*> used_;
};

}  // namespace ringscribe::detail
