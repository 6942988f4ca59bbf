#pragma once

#include <future>
#include <memory>

#include "executor/executor.hpp"
#include "executor/loop.hpp"
#include "handles/runtime_access.hpp"

namespace ringscribe::test {

/// Keeps a runtime's rings from being drained while it lives, as a starved thread would.
class HeldDrain {
 public:
  explicit HeldDrain(const Runtime& runtime) {
    const auto held = std::make_shared<std::promise<void>>();
    detail::RuntimeAccess::executor(runtime)->loop->after_pass(
        [held, released = release_.get_future().share()](detail::Drainer&) {
          held->set_value();
          released.wait();
        });
    held->get_future().wait();
  }

 private:
  /// Its destruction ends the wait.
  std::promise<void> release_;
};

}  // namespace ringscribe::test
