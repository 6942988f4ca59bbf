#pragma once

#include <cstdint>
#include <optional>

namespace ringscribe::detail {

/// An executor's end of `flush_from_signal`. A signal handler can take no lock and trust no
/// object's lifetime, so the two meet in cells that are never freed, and the executor polls.
class SignalFlush {
 public:
  struct Cell;

  SignalFlush();
  ~SignalFlush();
  SignalFlush(const SignalFlush&) = delete;
  SignalFlush& operator=(const SignalFlush&) = delete;

  /// Whether a handler is waiting now. Its thread may have been interrupted inside the allocator,
  /// so freeing what a producer allocated could wait for it.
  static bool under_way() noexcept;

  /// For the handler of a fatal signal. It waits for no executor that has crashed itself.
  static void save_before_death() noexcept;

  /// Says that the calling thread is the executor's.
  void adopt_thread() noexcept;
  /// The latest request, if there is a new one.
  std::optional<std::uint64_t> take_request() noexcept;
  void answer(std::uint64_t request, bool all_written) noexcept;

 private:
  Cell* cell_;
  std::uint64_t taken_;
};

}  // namespace ringscribe::detail
