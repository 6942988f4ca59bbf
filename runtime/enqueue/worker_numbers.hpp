#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <unordered_map>

#include "enqueue/key_pool.hpp"

namespace ringscribe::detail {

/// Numbers a writer's workers from 0. A name keeps its number, and the number of a worker with no
/// name is used again. Thread-safe.
class WorkerNumbers {
 public:
  std::int64_t take(const std::string& name) {
    const std::scoped_lock lock(mutex_);
    if (const auto known = by_name_.find(name); known != by_name_.end()) {
      return known->second;
    }
    const auto number = static_cast<std::int64_t>(numbers_.index(numbers_.take()));
    if (!name.empty()) {
      by_name_.emplace(name, number);
    }
    return number;
  }

  /// For a worker with no name.
  void give_back(std::int64_t number) {
    const std::scoped_lock lock(mutex_);
    numbers_.give_back(static_cast<std::uint64_t>(number));
  }

  std::uint32_t id_of_prefix(const std::string& prefix) {
    const std::scoped_lock lock(mutex_);
    return prefixes_.try_emplace(prefix, static_cast<std::uint32_t>(prefixes_.size()))
        .first->second;
  }

 private:
  std::mutex mutex_;
  KeyPool numbers_{32, "workers"};
  std::unordered_map<std::string, std::int64_t> by_name_;
  std::unordered_map<std::string, std::uint32_t> prefixes_;
};

}  // namespace ringscribe::detail
