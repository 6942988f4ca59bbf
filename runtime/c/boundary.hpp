#pragma once

// What every function of the C interface needs: its handles, its errors and its arguments.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <exception>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

#include "ringscribe/ringscribe.h"
#include "ringscribe/writer.hpp"

// NOLINTBEGIN(readability-identifier-naming): the C header names them
struct rs_runtime {
  ringscribe::Runtime target;
};
struct rs_writer {
  ringscribe::Writer target;
  /// Set when it has been closed. Its series may still cause warnings, but their context is gone.
  /// Null for a worker, which does not close the run.
  std::shared_ptr<std::atomic<bool>> ended = {};
};
struct rs_series {
  ringscribe::ScalarSeries target;
};
struct rs_row {
  ringscribe::Row target;
};
struct rs_distribution {
  ringscribe::Distribution target;
};
// NOLINTEND(readability-identifier-naming)

namespace ringscribe::detail::c {

// These keep the error for `rs_error_message`, and return its code.
[[gnu::cold]] int fail(const std::exception& error) noexcept;
int code_for(const Status& status) noexcept;
inline int code_for(bool recorded) noexcept { return recorded ? RS_OK : RS_NOT_RECORDED; }

/// Turns what `work` returns or throws into a code. The unwinding of a cancelled thread passes.
template <class Work>
int attempt(Work work) {
  try {
    if constexpr (std::is_void_v<decltype(work())>) {
      work();
      return RS_OK;
    } else {
      return code_for(work());
    }
  } catch (const std::exception& error) {
    return fail(error);
  }
}

/// Puts the handle that `work` returns on the heap. Null if it throws.
template <class Work>
auto* make_handle(Work work) {
  decltype(work())* handle = nullptr;
  attempt([&] { handle = new auto(work()); });
  return handle;
}

[[noreturn]] void refuse_null(const char* what);

template <class T>
T* required(T* pointer, const char* what) {
  if (pointer == nullptr) [[unlikely]] {
    refuse_null(what);
  }
  return pointer;
}

/// A list that is given as a pointer and a count. Either without the other is a mistake.
template <class T>
std::span<const T> list_of(const T* first, std::uint64_t count, const char* name) {
  if ((first == nullptr) != (count == 0)) {
    throw std::invalid_argument(std::string("set both ") + name + " and their count, or neither");
  }
  return {first, count};
}

inline const Writer& target_of(const rs_writer* writer) {
  return required(writer, "the writer")->target;
}

inline std::string text_of(const char* text) { return text != nullptr ? text : ""; }

ArrayView array_of(const rs_array* array, const char* what);
Rule rule_of(std::int64_t every_n_steps, rs_record_if record_if, void* context);

/// Throws unless a struct of `size` bytes has nothing but zeros after the `known` ones.
void check_size(const void* options, std::uint64_t size, std::size_t known);

/// A copy of the members that the program was compiled with. The others are zero.
template <class Options>
Options read_options(const Options* given) {
  Options options{};
  if (given != nullptr) {
    check_size(given, given->struct_size, sizeof options);
    std::memcpy(&options, given, std::min<std::uint64_t>(given->struct_size, sizeof options));
  }
  return options;
}

/// The C constants count from 0, in the order of the C++ enumeration.
template <class Enum>
Enum enum_of(const char* option, std::int32_t value, Enum last) {
  if (value < 0 || value > static_cast<std::int32_t>(last)) {
    throw std::invalid_argument(std::string(option) + " has no choice " + std::to_string(value));
  }
  return static_cast<Enum>(value);
}

/// Leaves the default in `option` if `value` is zero.
template <class T, class Value>
void set_if_given(T& option, Value value) {
  if (value != 0) {
    option = T(value);
  }
}

}  // namespace ringscribe::detail::c
