#pragma once

// Python's arguments as the runtime's. The usual types are read here; `_values/` does the rest.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/utf8.hpp"
#include "interpreter.hpp"
#include "ringscribe/array_view.hpp"
#include "ringscribe/dashboards.hpp"
#include "ringscribe/media.hpp"
#include "ringscribe/step.hpp"

namespace ringscribe::python {

[[noreturn]] inline void refuse_type(const std::string& expected, nb::handle got) {
  const std::string message = "ringscribe: " + expected + ", not " + nb::inst_name(got).c_str();
  throw nb::type_error(message.c_str());
}

inline bool is_instance(nb::handle value, nb::handle type) noexcept {
  return PyObject_TypeCheck(value.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr())) != 0;
}

inline std::string_view view_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

inline nb::bytes to_bytes(std::string_view text) { return nb::bytes(text.data(), text.size()); }

inline std::filesystem::path to_path(const nb::bytes& bytes) { return view_of(bytes); }

/// The view is valid for as long as the Python object lives.
inline std::string_view to_tag(nb::handle tag) {
  if (PyUnicode_Check(tag.ptr())) [[likely]] {
    Py_ssize_t size = 0;
    const char* const text = PyUnicode_AsUTF8AndSize(tag.ptr(), &size);
    if (text == nullptr) {
      throw nb::python_error();
    }
    return {text, static_cast<std::size_t>(size)};
  }
  if (!PyBytes_Check(tag.ptr())) {
    refuse_type("a tag must be a str", tag);
  }
  return view_of(nb::borrow<nb::bytes>(tag));
}

inline std::vector<std::string> to_strings(const nb::list& texts) {
  std::vector<std::string> strings;
  for (const nb::handle text : texts) {
    strings.emplace_back(to_tag(text));
  }
  return strings;
}

/// Reads a number if that is cheap, and runs none of the user's code.
inline bool read_plain_number(nb::handle value, double& number) noexcept {
  if (PyFloat_Check(value.ptr())) [[likely]] {
#if defined(Py_LIMITED_API)
    number = PyFloat_AsDouble(value.ptr());
#else
    number = PyFloat_AS_DOUBLE(value.ptr());
#endif
    return true;
  }
  if (!PyLong_CheckExact(value.ptr()) && !is_instance(value, imports.numpy_floating) &&
      !is_instance(value, imports.numpy_integer)) {
    return false;
  }
  number = PyFloat_AsDouble(value.ptr());
  const bool read = PyErr_Occurred() == nullptr;
  PyErr_Clear();
  return read;
}

inline bool read_plain_step(nb::handle value, std::int64_t& step) noexcept {
  if (!PyLong_CheckExact(value.ptr()) && !is_instance(value, imports.numpy_integer)) {
    return false;
  }
  int overflow = 0;
  step = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  if (step == -1 && PyErr_Occurred() != nullptr) {
    PyErr_Clear();
    return false;
  }
  return overflow == 0;
}

/// Whether it is torch's `Tensor`, and of no subclass.
inline bool is_plain_tensor(nb::handle value) noexcept { return value.type().is(imports.tensor); }

inline double to_number(nb::handle value) {
  double number = 0;
  if (read_plain_number(value, number)) {
    return number;
  }
  if (is_plain_tensor(value)) {
    try {
      if (read_plain_number(call_python(imports.tensor_item, value), number)) {
        return number;
      }
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_RuntimeError)) {
        throw;  // Otherwise `as_number` says what is wrong.
      }
    }
  }
  return nb::cast<double>(call_python(imports.as_number, value));
}

inline std::optional<double> to_wall_time(nb::handle given) {
  return given.is_none() ? std::nullopt : std::optional(to_number(given));
}

/// `value` is what `as_setting` in `_values/texts.py` returns.
inline Hyperparameter to_hyperparameter(nb::handle name, nb::handle value) {
  std::string key(to_tag(name));
  if (nb::isinstance<nb::bool_>(value)) {
    return {std::move(key), nb::cast<bool>(value)};
  }
  if (nb::isinstance<nb::int_>(value)) {
    return {std::move(key), nb::cast<std::int64_t>(value)};
  }
  if (nb::isinstance<nb::bytes>(value)) {
    return {std::move(key), to_tag(value)};
  }
  return {std::move(key), to_number(value)};
}

inline bool is_callable(nb::handle value) noexcept { return PyCallable_Check(value.ptr()) != 0; }

/// What a callable returns, or else the value itself.
inline nb::object evaluated(nb::handle value) {
  return is_callable(value) ? call_python(value) : nb::borrow(value);
}

/// How a missing or fractional step is taken.
enum class Steps : std::uint8_t {
  exact,       ///< The thread's or the writer's default is used, and a fraction is refused.
  as_in_torch  ///< It is 0, and a fraction is cut off.
};

inline std::int64_t to_step(nb::handle value, Steps steps = Steps::exact) {
  std::int64_t step = 0;
  return read_plain_step(value, step)
             ? step
             : nb::cast<std::int64_t>(
                   call_python(imports.as_step, value, nb::bool_(steps == Steps::as_in_torch)));
}

/// A call's step and wall time. The `Step` refers to this object, and it to the Python one.
class StepArgument {
 public:
  explicit StepArgument(nb::handle step, nb::handle wall_time = nb::none(),
                        Steps steps = Steps::exact)
      : source_(step), steps_(steps) {
    if (step.is_none()) {
      step_ = steps == Steps::exact ? Step() : Step(0);
    } else {
      step_ = is_callable(step) ? Step(*this) : Step(to_step(step, steps));
    }
    if (!wall_time.is_none()) {
      step_ = step_.at(to_number(wall_time));
    }
  }
  ~StepArgument() = default;
  StepArgument(const StepArgument&) = delete;
  StepArgument& operator=(const StepArgument&) = delete;

  std::int64_t operator()() const {
    const WithGil locked;
    return to_step(call_python(source_), steps_);
  }

  [[nodiscard]] const Step& get() const noexcept { return step_; }

 private:
  nb::handle source_;
  Steps steps_;
  Step step_;
};

/// The enumerator whose name is `given`. The names are in the order of the enumeration.
template <class Enum>
Enum choose(std::string_view what, std::string_view given,
            std::initializer_list<std::string_view> names) {
  const auto* const found = std::ranges::find(names, given);
  if (found == names.end()) {
    std::string message = "ringscribe: " + std::string(what) + " must be one of";
    for (const std::string_view name : names) {
      message += ' ' + detail::quote(name) + ',';
    }
    throw std::invalid_argument(message + " not " + detail::quote(given));
  }
  return static_cast<Enum>(found - names.begin());
}

inline Channels to_channels(std::string_view name) {
  return choose<Channels>("channels", name, {"automatic", "last", "first", "none"});
}

/// An array whose elements are still to come. See enqueue/late_array.hpp.
struct LateArray {
  ArrayView view;
};

/// Borrows the memory of a call's arrays, through the buffer protocol or DLPack.
class Arrays {
 public:
  ArrayView view(nb::handle given) {
    if (nb::isinstance<LateArray>(given)) {
      return nb::cast<const LateArray&>(late_.emplace_back(nb::borrow(given))).view;
    }
    Borrowed& array = borrowed_.emplace_back();
    if (!nb::try_cast(given, array, false)) {
      refuse_type("expected an array on the host", given);
    }
    const ArrayView values(array.data(), dtype_of(array.dtype(), given),
                           std::span(array.shape_ptr(), array.ndim()),
                           std::span(array.stride_ptr(), array.ndim()));
    bytes_ += values.size_bytes();
    return values;
  }

  OptionalArray optional_view(nb::handle given) {
    return given.is_none() ? OptionalArray() : OptionalArray(view(given));
  }

  /// Counts other data that the call copies.
  std::string_view view(const nb::bytes& given) {
    bytes_ += given.size();
    return view_of(given);
  }

  /// Whether to copy the arrays without the GIL. A small copy is faster than taking the GIL again.
  [[nodiscard]] bool large() const noexcept { return bytes_ >= std::size_t{256} << 10; }

  /// For a call that asks for its arrays only if it records. Once `read` has viewed them, the GIL
  /// is given up if they are large, until this object ends.
  template <class Read>
  auto on_demand(Read read) {
    return [this, read] {
      auto views = read();
      unlocked_.emplace(large());
      return views;
    };
  }

  template <class Record>
  auto copy_by(Record record) const {
    const WithoutGil unlocked(large());
    return record();
  }

 private:
  using Borrowed = nb::ndarray<nb::ro, nb::device::cpu>;

  static DType dtype_of(nb::dlpack::dtype type, nb::handle given) {
    using Code = nb::dlpack::dtype_code;
    const auto code = static_cast<Code>(type.code);
    const int width = std::countr_zero(type.bits) - 3;  // 0 for a byte, up to 3 for eight.
    const auto wider = [width](DType narrowest) {
      return static_cast<DType>(static_cast<int>(narrowest) + width);
    };
    if (type.lanes == 1 && width >= 0 && width <= 3) {
      if (code == Code::Int || code == Code::UInt) {
        return wider(code == Code::Int ? DType::int8 : DType::uint8);
      }
      if (code == Code::Float && width > 0) {
        return std::array{DType::float16, DType::float32,
                          DType::float64}[static_cast<std::size_t>(width - 1)];
      }
      if (code == Code::Bfloat || code == Code::Bool) {
        return code == Code::Bool ? DType::boolean : DType::bfloat16;
      }
    }
    refuse_type("expected an array of real numbers", given);
  }

  std::vector<Borrowed> borrowed_;
  /// One that is let go of before its call has been accepted is never filled.
  std::vector<nb::object> late_;
  std::size_t bytes_ = 0;
  /// The last member, because the others need the GIL to end.
  std::optional<WithoutGil> unlocked_;
};

}  // namespace ringscribe::python
