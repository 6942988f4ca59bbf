#pragma once

#include <nanobind/nanobind.h>

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "arguments.hpp"
#include "os/process.hpp"

namespace ringscribe::python {

/// Carries errors, warnings and sealed files from the runtime's threads, which never take the GIL,
/// to the next Python thread that calls the writer. It has no lock that a fork could find taken.
class Notices {
 public:
  Notices() = default;
  ~Notices() { take_posted(); }
  Notices(const Notices&) = delete;
  Notices& operator=(const Notices&) = delete;

  /// `key` is the handler's. From any thread.
  void post(std::int64_t key, std::string_view text, int error_number = 0) {
    if (error_number != 0 && undelivered_.load(std::memory_order_relaxed) >= most_errors) {
      // No thread is taking the notices. The counters and the next flush still report the error.
      return;
    }
    undelivered_.fetch_add(1, std::memory_order_relaxed);
    auto* const notice = new Notice{key, std::string(text), error_number, detail::process_id(),
                                    posted_.load(std::memory_order_relaxed)};
    while (!posted_.compare_exchange_weak(notice->earlier, notice, std::memory_order_release)) {
    }
  }

  /// Needs the GIL.
  void deliver() {
    if (undelivered_.load(std::memory_order_relaxed) != 0) [[unlikely]] {
      deliver_taken();
    }
  }

 private:
  static constexpr std::size_t most_errors = 1000;

  struct Notice {
    std::int64_t key;
    std::string text;
    int error_number;
    /// A forked child leaves its parent's notices to the parent.
    int process;
    Notice* earlier;
  };

  void take_posted() {
    const auto end = static_cast<std::ptrdiff_t>(taken_.size());
    for (Notice* notice = posted_.exchange(nullptr, std::memory_order_acquire); notice != nullptr;
         notice = notice->earlier) {
      taken_.emplace(taken_.begin() + end, notice);
    }
  }

  [[gnu::noinline]] void deliver_taken() {
    // A handler may call the writer, so each notice leaves the queue before it runs.
    for (take_posted(); !taken_.empty();) {
      const std::unique_ptr<Notice> notice = std::move(taken_.front());
      taken_.pop_front();
      undelivered_.fetch_sub(1, std::memory_order_relaxed);
      if (notice->process == detail::process_id()) {
        invoke_callback(notice->key, to_bytes(notice->text), nb::int_(notice->error_number));
      }
    }
  }

  /// Newest first. The release in `post` pairs with the acquire in `take_posted`.
  std::atomic<Notice*> posted_{nullptr};
  /// Only a hint that there is something to take.
  std::atomic<std::size_t> undelivered_{0};
  /// Oldest first. The GIL guards it.
  std::deque<std::unique_ptr<Notice>> taken_;
};

}  // namespace ringscribe::python
