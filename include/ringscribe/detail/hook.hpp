#pragma once

#include <concepts>
#include <functional>
#include <utility>

namespace ringscribe::detail {

/// A `std::function<void()>` that, while it is empty, may be part of a `constexpr` variable.
class Hook {
 public:
  using Function = std::function<void()>;

  constexpr Hook() noexcept = default;

  template <class F>
    requires(!std::same_as<F, Hook> && std::convertible_to<F, Function>)
  Hook(F callable) {
    if (Function given = std::move(callable)) {
      function_ = new Function(std::move(given));
    }
  }

  constexpr Hook(const Hook& other) : function_(other ? new Function(*other.function_) : nullptr) {}
  constexpr Hook& operator=(Hook other) noexcept {
    std::swap(function_, other.function_);
    return *this;
  }
  constexpr ~Hook() { delete function_; }

  constexpr explicit operator bool() const noexcept { return function_ != nullptr; }
  void operator()() const { (*function_)(); }

 private:
  Function* function_ = nullptr;
};

}  // namespace ringscribe::detail
