#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ringscribe::detail {

/// Counts the memory of values that wait, and puts aside what does not fit. Thread-safe.
class Shelf {
 public:
  struct Spot {
    std::uint64_t offset;
    std::size_t size;
  };

  explicit Shelf(std::size_t most_bytes) : most_bytes_(most_bytes) {}
  virtual ~Shelf() = default;
  Shelf(const Shelf&) = delete;
  Shelf& operator=(const Shelf&) = delete;

  /// Absent if there is no room, and the bytes must stay in memory.
  virtual std::optional<Spot> put(std::string_view bytes) = 0;
  /// Throws if they cannot be read.
  virtual std::string get(const Spot& spot) = 0;
  virtual void drop(const Spot& spot) noexcept = 0;

  void count(std::size_t before, std::size_t after) noexcept {
    bytes_.fetch_add(after - before, std::memory_order_relaxed);
  }
  [[nodiscard]] bool crowded() const noexcept {
    return bytes_.load(std::memory_order_relaxed) > most_bytes_;
  }

  /// From then on, nothing waits for workers that may never come.
  [[nodiscard]] bool half_full() const noexcept {
    return bytes_.load(std::memory_order_relaxed) > most_bytes_ / 2;
  }

 private:
  std::size_t most_bytes_;
  /// It orders nothing.
  std::atomic<std::size_t> bytes_{0};
};

}  // namespace ringscribe::detail
