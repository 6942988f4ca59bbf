#pragma once

#include <map>
#include <vector>

#include "machine/readings.hpp"

namespace ringscribe::detail {

/// This process and all that descend from it.
class Family {
 public:
  /// Looks for new processes. A parent comes before its children.
  const std::vector<int>& members();
  void read(Readings& out);

 private:
  struct Usage {
    double seconds = 0;
    double resident_bytes = 0;
    double minor_faults = 0;
    double major_faults = 0;
    double switches = 0;
    Number read_bytes = {};
    Number written_bytes = {};
  };

  /// With the children that it has waited for. Returns false if it has gone.
  static bool update(int process, Usage& usage);

  /// The parent that each process of the machine had when it was first seen.
  std::map<int, int> parents_;
  std::vector<int> members_;
  /// What can no longer be read of a process that has ended stays, until its parent counts it.
  std::map<int, Usage> known_;
};

}  // namespace ringscribe::detail
