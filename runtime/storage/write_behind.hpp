#pragma once

#include <cstddef>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <optional>

#include "os/file_system.hpp"
#include "storage/record_buffer.hpp"

namespace ringscribe::detail {

/// Has full buffers written in order by another thread, while its owner fills the next.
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
  /// One buffer waits while another is written. Otherwise the writing thread would fall asleep
  /// after each, and waking it takes about as long as a write.
  [[nodiscard]] bool full() const noexcept { return jobs_.size() >= 2; }

  /// Takes the records, and leaves an empty buffer. Nothing else may use the file until all have
  /// ended.
  void begin(File& file, RecordBuffer& records, const Start& start);
  /// Waits for the oldest write, or makes it if it has not begun. Returns the records. After one
  /// that fails the later ones are not tried, and have no result.
  RecordBuffer end(std::optional<Result>& result);
  void keep_spare(RecordBuffer buffer) noexcept;

 private:
  struct Job;

  std::deque<std::shared_ptr<Job>> jobs_;
  std::size_t size_ = 0;
  RecordBuffer spare_;
};

}  // namespace ringscribe::detail
