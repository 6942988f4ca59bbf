#pragma once

// Why the process is ending, for the runs that are still open then.

#include <atomic>
#include <optional>
#include <string>
#include <string_view>

namespace ringscribe::detail {

/// The first reason that anything has given for a failure. Thread-safe, with no lock, so that a
/// flush from a signal handler can read it.
class Failure {
 public:
  Failure() = default;
  ~Failure() { delete why_.load(); }
  Failure(const Failure&) = delete;
  Failure& operator=(const Failure&) = delete;

  void note(std::string_view why) {
    const auto* const own = new std::string(why);
    if (const std::string* none = nullptr; !why_.compare_exchange_strong(none, own)) {
      delete own;
    }
  }
  [[nodiscard]] std::optional<std::string> why() const {
    const std::string* const noted = why_.load();
    return noted != nullptr ? std::optional(*noted) : std::nullopt;
  }

 private:
  /// Sequentially consistent.
  std::atomic<const std::string*> why_{nullptr};
};

/// It gets an exit status other than 0 by itself, before the destructors of static objects run.
Failure& process_failure();

/// Has `std::terminate` note the type of its exception, and then do what it did before.
void note_uncaught_exceptions();

/// Has `exit` call `then` first, once it has noted its status.
void first_at_exit(void (*then)());

}  // namespace ringscribe::detail
