#pragma once

namespace ringscribe::detail {

/// An eventfd. Producers wake the executor with it because `asio::post` locks and allocates.
class Wakeup {
 public:
  Wakeup();
  ~Wakeup();
  Wakeup(const Wakeup&) = delete;
  Wakeup& operator=(const Wakeup&) = delete;

  /// Never waits. Any thread.
  void signal() const noexcept;
  /// A second descriptor, for the reader to own.
  [[nodiscard]] int duplicate() const;

 private:
  int descriptor_;
};

}  // namespace ringscribe::detail
