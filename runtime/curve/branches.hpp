#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "curve/event_sink.hpp"

namespace ringscribe::detail {

/// The series of one tag under its workers' names. A point must not erase another worker's, so two
/// of one name get `<name>`, `<name>.2` and so on.
class Branches {
 public:
  /// What goes after the tag for this point. With `own`, a worker keeps its series when it goes
  /// back.
  const std::string& suffix_for(const std::string& name, std::uint32_t worker, std::int64_t step,
                                bool own) {
    // Bounds the series that a stream of short-lived threads can open under one name.
    constexpr std::size_t most = 64;
    std::vector<Branch>& all = by_name_[name];
    auto found = own ? std::ranges::find(all, worker, &Branch::worker) : all.end();
    if (found == all.end()) {
      found = std::ranges::find_if(all, [step](const Branch& one) { return one.step < step; });
    }
    if (found == all.end() && all.size() < most) {
      all.push_back({'/' + name + (all.empty() ? "" : '.' + std::to_string(all.size() + 1))});
      found = all.end();
    }
    Branch& branch = found != all.end() ? *found : all.back();
    branch.worker = worker;
    branch.step = step;
    return branch.suffix;
  }

  /// Lets each start again at any step.
  void restart() noexcept {
    for (auto& [name, all] : by_name_) {
      for (Branch& branch : all) {
        branch.step = lowest_step;
      }
    }
  }

 private:
  struct Branch {
    std::string suffix;
    std::uint32_t worker = 0;
    std::int64_t step = 0;
  };

  std::map<std::string, std::vector<Branch>> by_name_;
};

}  // namespace ringscribe::detail
