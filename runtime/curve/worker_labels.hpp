#pragma once

#include <charconv>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace ringscribe::detail {

/// The number that a name ends in, as in `actor-3`, or else `otherwise`.
inline std::int64_t number_in(std::string_view name, std::int64_t otherwise) noexcept {
  name.remove_prefix(name.find_last_not_of("0123456789") + 1);
  std::from_chars(name.data(), name.data() + name.size(), otherwise);
  return otherwise;
}

/// What threads and workers are called in tags and in `/argmax`, each as a small number.
/// Thread-safe.
class WorkerLabels {
 public:
  struct Label {
    std::string name;
    std::int64_t number = 0;

    bool operator<(const Label& other) const {
      return std::tie(name, number) < std::tie(other.name, other.number);
    }
  };

  std::uint32_t add(Label label) {
    label.number = number_in(label.name, label.number);
    const std::scoped_lock lock(mutex_);
    const auto [found, added] =
        ids_.try_emplace(std::move(label), static_cast<std::uint32_t>(labels_.size()));
    if (added) {
      labels_.push_back(&found->first);
    }
    return found->second;
  }

  [[nodiscard]] const Label& operator[](std::uint32_t id) const {
    const std::scoped_lock lock(mutex_);
    return *labels_[id];
  }

 private:
  mutable std::mutex mutex_;
  std::map<Label, std::uint32_t> ids_;
  std::vector<const Label*> labels_;
};

}  // namespace ringscribe::detail
