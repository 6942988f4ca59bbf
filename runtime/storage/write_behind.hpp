#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <functional>
#include <memory>

#include "os/file_system.hpp"
#include "storage/record_buffer.hpp"

namespace ringscribe::detail {

/// Has one full buffer written by another thread, while its owner fills the next.
class WriteBehind {
 public:
  /// Runs a function on another thread.
  using Start = std::function<void(std::function<void()>)>;
  struct Result {
    std::size_t done = 0;
    std::exception_ptr error = {};
  };

  WriteBehind() = default;
  ~WriteBehind();
  WriteBehind(const WriteBehind&) = delete;
  WriteBehind& operator=(const WriteBehind&) = delete;

  /// Of the records that are under way.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// Takes the records, and leaves an empty buffer. Nothing else may use the file until `end`.
  void begin(File& file, RecordBuffer& records, const Start& start);
  /// Waits for the write, or makes it if it has not begun. Returns the records.
  RecordBuffer end(Result& result);
  void keep_spare(RecordBuffer buffer) noexcept;

 private:
  struct Job;

  std::shared_ptr<Job> job_;
  std::size_t size_ = 0;
  RecordBuffer spare_;
};

}  // namespace ringscribe::detail
