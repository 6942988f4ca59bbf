#pragma once

#include <memory>
#include <string>

#include "os/descriptor.hpp"

namespace ringscribe::detail {

/// Chooses one of the processes of this machine that give the same name. When that one ends, the
/// next to ask takes its place.
class MachineClaim {
 public:
  explicit MachineClaim(const std::string& name);
  ~MachineClaim();
  MachineClaim(const MachineClaim&) = delete;
  MachineClaim& operator=(const MachineClaim&) = delete;

  /// Where no claim can be made, every process has it.
  bool has_it();

 private:
  std::string path_;
  std::unique_ptr<Descriptor> held_;
};

}  // namespace ringscribe::detail
