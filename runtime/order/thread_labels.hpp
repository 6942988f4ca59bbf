#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

namespace ringscribe::detail {

/// The names that threads have in tags, each as a small number.
class ThreadLabels {
 public:
  std::uint32_t label(const std::string& name) {
    const auto [found, added] =
        labels_.try_emplace(name, static_cast<std::uint32_t>(names_.size()));
    if (added) {
      names_.push_back(&found->first);
    }
    return found->second;
  }

  [[nodiscard]] const std::string& name(std::uint32_t label) const { return *names_[label]; }

 private:
  std::unordered_map<std::string, std::uint32_t> labels_;
  std::vector<const std::string*> names_;
};

}  // namespace ringscribe::detail
